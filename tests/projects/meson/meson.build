project('app', 'c', 'cpp', 'cuda')

generate = executable('generate', 'generate.cpp', native: true)
answer = custom_target('answer', output: 'answer.h', command: generate, capture: true)
app = executable('app', 'main.c', 'kernel.cu', answer, dependencies: dependency('cuda'), install: true)
test('app', app)
