import gpu_sum

print("imported gpu_sum")
if gpu_sum.has_gpu():
    assert gpu_sum.sum(range(1001)) == 500500
    print("the sum is right")
else:
    print("no GPU to run the kernel on")
