import torch
import torch_saxpy

print(f"imported torch_saxpy with torch {torch.__version__}")
if torch.cuda.is_available():
    x, y = torch.rand(2, 100_003, device="cuda")
    torch.testing.assert_close(torch_saxpy.saxpy(3.0, x, y), 3.0 * x + y)
    print("the result is right")
else:
    print("no GPU to run the kernel on")
