project('where', 'cpp')
python = import('python').find_installation(pure: false)
python.extension_module('where', 'where.cpp', include_directories: 'include', install: true)
