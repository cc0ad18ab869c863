#!/usr/bin/env bash
# Builds the kernels for another platform through setup.py, and tests them there: tools/cross.sh TARGET [pytest's arguments]
# `make cross` calls it with the project's environment on the PATH. docs/platforms.md lists the tools that it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

target=$1
shift
[ $# -gt 0 ] || set -- tests/kernels tests/storage tests/model tests/test_digests.py tests/test_instruction_sets.py
home=$PWD/build/cross/$target
prefix=$home/python
version=$(python -c "import sysconfig; print(sysconfig.get_python_version())")

# A Python of this one's version, for a platform as conda names it.
get_python() {
    [ -d "$prefix" ] || CONDA_OVERRIDE_GLIBC=2.36 CONDA_OVERRIDE_WIN=10 CONDA_OVERRIDE_OSX=14 \
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --platform "$1" "python=$version"
}

# What the tests import, for a platform as uv names it. Bytecode is made here, since an emulator would take long.
get_packages() {
    uv pip install --quiet --python python --python-platform "$1" --only-binary :all: --target "$2" \
        --requirements pyproject.toml pytest hypothesis scikit-learn pandas
    python -m compileall -q -j 0 -x "/tests?/" "$2" "$(dirname "$2")"/*.py >/dev/null
}

build() {
    python setup.py -q build --build-base "$home" --build-lib "$home/lib" build_ext "$@"
    find "$home/lib" \( -name "*.so" -o -name "*.pyd" \) -exec "${OBJDUMP:-llvm-objdump}" -d {} + >"$home/code.txt"
    if grep -E -m 5 '\s(v?fn?m(add|sub)|fml[as])' "$home/code.txt"; then
        echo "The kernels for $target have fused multiply-adds." >&2
        exit 1
    fi
}

# The first argument is the target's Python. It must pass the tests, and write the files that this machine writes.
run_tests() {
    PYTHONPATH=$PWD python tests/storage/print_checksums.py >"$home/checksums.txt"
    export PYTHONPATH=$home/lib PYTHONDONTWRITEBYTECODE=1 PYTHONSAFEPATH=1
    "$1" -m pytest -q -p no:cacheprovider "${@:2}"
    "$1" tests/storage/print_checksums.py | diff --strip-trailing-cr "$home/checksums.txt" -
    echo "Model files have the same bytes on $target."
}

case $target in
clang)
    CC=${CC:-clang} build
    run_tests python "$@"
    ;;

aarch64)
    get_python linux-aarch64
    get_packages aarch64-manylinux_2_28 "$prefix/lib/python$version/site-packages"
    CC=${CC:-aarch64-linux-gnu-gcc} OBJDUMP=aarch64-linux-gnu-objdump SETUPTOOLS_EXT_SUFFIX=.so \
        build --include-dirs "$prefix/include/python$version"
    # This script becomes sys.executable, so that the tests can start more processes.
    cat >"$prefix/bin/emulated" <<END
#!/bin/sh
exec qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -0 "\$0" "$prefix/bin/python" "\$@"
END
    chmod +x "$prefix/bin/emulated"
    run_tests "$prefix/bin/emulated" "$@"
    ;;

windows)
    get_python win-64
    get_packages x86_64-pc-windows-msvc "$prefix/Lib/site-packages"
    # The compiler is the one that Windows uses. Wine's headers and libraries, and lld, stand in for Microsoft's.
    llvm=$(llvm-config --bindir) headers=/usr/include/wine/wine libraries=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows
    ln -sf "$llvm/lld" "$home/link.exe"
    PATH=$home:$PATH:$llvm DISTUTILS_USE_SDK=1 SETUPTOOLS_EXT_SUFFIX=.pyd \
        CL="/GS- /D_UCRT /D_abs64=llabs -Wno-visibility /imsvc$headers/msvcrt /imsvc$headers/windows" \
        _LINK_="/manifest:no /noentry /nodefaultlib python${version/./}.lib $(echo $libraries/lib{ucrtbase,ntdll,winecrt0}.a)" \
        build --compiler msvc --plat-name win-amd64 --include-dirs "$prefix/include" --library-dirs "$prefix/libs"
    echo 'import sys; sys.modules["_wmi"] = None  # it hangs under Wine' >"$prefix/Lib/sitecustomize.py"
    WINEPREFIX=$(mktemp -d) # not in the checkout, since it holds a link to the root folder
    trap 'wineserver --wait; rm -rf "$WINEPREFIX"' EXIT
    export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase=n,b WINEPATH=$prefix/Library/bin
    windows_python() { : | wine "$prefix/python.exe" "$@" 2>&1 | cat; } # it starts only with pipes for its streams
    run_tests windows_python "$@"
    ;;

macos)
    get_python osx-arm64
    uv pip install --quiet --python python --target "$home/zig" ziglang
    zig="$home/zig/ziglang/zig cc -target aarch64-macos"
    CC=$zig LDSHARED="$zig -shared -undefined dynamic_lookup" SETUPTOOLS_EXT_SUFFIX=.so \
        build --include-dirs "$prefix/include/python$version"
    echo "The kernels compile and link for macOS. Only a Mac can run them."
    ;;

*)
    echo "The targets are clang, aarch64, windows and macos, not '$target'." >&2
    exit 2
    ;;
esac
