"""What sysconfig tells build tools: how to make extension modules for the target that run on any machine."""

import os
import re
import sys


def configure(host: str, target: str) -> "dict[str, object]":
    """Returns the interpreter's own configuration, amended. Every build backend reads it before it compiles."""
    original: dict = {}
    with open(os.path.dirname(__file__) + ".py", encoding="utf-8") as file:
        exec(file.read(), original)
    variables = original["build_time_vars"]

    # An extension module needs none of the interpreter's private libraries.
    private = re.compile(rf"(-Wl,-rpath(-link)?,|-L){re.escape(variables['prefix'])}/lib\b")
    for name in variables.keys() & {"LDFLAGS", "LDSHARED", "LDCXXSHARED", "BLDSHARED"}:
        variables[name] = private.sub("", variables[name])
    for name in ("EXT_SUFFIX", "SOABI", "MULTIARCH", "HOST_GNU_TYPE"):
        variables[name] = variables[name].replace(host, target)

    # Only a backend may see the target's platform: pip must go on installing what runs on this machine.
    if host != target and command_has(r"build_(wheel|editable|ext)\b|^bdist_wheel$|(^|/)setup\.py$"):
        os.environ["_PYTHON_HOST_PLATFORM"] = f"linux-{target}"
    if command_has(r"build_wheel\b|^bdist_wheel$"):
        hide_builders_paths()
    return variables


def command_has(pattern: str) -> bool:
    """pip and build name the backend's hook in an argument, and uv in the text after -c."""
    return any(re.search(pattern, argument) for argument in sys.orig_argv)


def hide_builders_paths() -> None:
    """Keeps the folders of the sources and of other packages' headers out of __FILE__ and debug data."""
    import atexit
    import shlex
    import tempfile

    packages = [folder for folder in sys.path if folder.endswith("site-packages")]
    # Of two that match, the compiler takes the later.
    maps = [f"-ffile-prefix-map={os.getcwd()}=.", *(f"-ffile-prefix-map={it}=site-packages" for it in packages)]
    # CMake ignores CPPFLAGS, so the toolchain file reads the second.
    for name in ("CPPFLAGS", "CUTOOL_WHEEL_FLAGS"):
        append(name, shlex.join(maps))
    # nvcc hands its options to a shell, so the names of folders travel in a response file.
    with tempfile.NamedTemporaryFile("w", delete=False, errors="surrogateescape") as file:
        file.writelines(re.sub(r"(\W)", r"\\\1", option) + "\n" for option in maps)
    atexit.register(os.remove, file.name)
    append("NVCC_APPEND_FLAGS", f'-Xcompiler "@{file.name}"')


def append(name: str, flags: str) -> None:
    os.environ[name] = f"{os.environ.get(name, '')} {flags}".strip()
