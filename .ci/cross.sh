# What building for other systems takes. Scripts source this from the repository's root.

windows=x86_64-pc-windows-gnu
macos=(aarch64-apple-darwin x86_64-apple-darwin)
cross=$(realpath -m "${CARGO_TARGET_DIR:-target}")/cross

apt_install() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local sudo=; [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -q
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
}

# cross_cargo COMMAND ARGUMENT...: cargo with the other systems' standard libraries. If there is a
# `micromamba`, they are built from conda-forge's source, and otherwise they come from rustup.
cross_cargo() {
    apt_install gcc-mingw-w64-x86-64-win32 clang llvm
    local path=$PATH flags=()
    if command -v micromamba >/dev/null; then
        [ -x "$cross/rust/bin/cargo" ] || micromamba create -qy -p "$cross/rust" -c conda-forge {rust,rust-src}=1.96.0
        path=$cross/rust/bin:$PATH
        flags=(-Zbuild-std)
    else
        rustup -q target add $windows "${macos[@]}"
    fi
    PATH=$path CARGO_TARGET_DIR=$cross CARGO_INCREMENTAL=0 RUSTC_BOOTSTRAP=1 cargo "$1" --locked "${flags[@]}" "${@:2}"
}

start_wine() {
    apt_install wine wine64 gcc-mingw-w64-x86-64-win32 opencl-c-headers
    export WINEPREFIX=$cross/wine WINEDEBUG=-all
    local system=$WINEPREFIX/drive_c/windows/system32
    [ -d "$system" ] || { mkdir -p "$WINEPREFIX" && wineboot; }
    # Rust's standard library needs this function, which Wine 8 lacks.
    [ -e "$system/bcryptprimitives.dll" ] || x86_64-w64-mingw32-gcc -x c - -shared -ladvapi32 -o "$system/bcryptprimitives.dll" <<'C'
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
}

# try_windows_driver DLL: runs the C example on it through the Khronos loader, which pyopencl carries.
try_windows_driver() {
    local folder=$cross/loader key='HKLM\SOFTWARE\Khronos\OpenCL\Vendors' driver printed
    driver=$(winepath -w "$1")
    if [ ! -e "$folder/OpenCL.dll" ]; then
        python3 -m pip download -q --no-deps --only-binary :all: --platform win_amd64 -d "$folder" pyopencl
        python3 -m zipfile -e "$folder"/pyopencl-*.whl "$folder"
        cp "$folder"/pyopencl.libs/[oO]pen[cC][lL]-*.dll "$folder/OpenCL.dll"
    fi
    ln -sfn /usr/include/CL "$folder/CL"
    x86_64-w64-mingw32-gcc -Wall -Werror -I "$folder" examples/c/saxpy.c "$folder/OpenCL.dll" -o "$folder/saxpy.exe"
    # Wine's own loader would pass every call to the drivers of Linux. So it is switched off, those
    # are hidden, and the example has to fail until the DLL is in the registry.
    local run=(env WINEDLLOVERRIDES=opencl=n OCL_ICD_VENDORS="$folder/none" wine "$folder/saxpy.exe")
    wine reg delete "$key" /f >/dev/null 2>&1 || true
    if "${run[@]}" 2>/dev/null; then
        echo "error: the example found a driver that is not the DLL" >&2
        return 1
    fi
    wine reg add "$key" /v "$driver" /t REG_DWORD /d 0 /f >/dev/null
    printed=$("${run[@]}" | tr -d '\r')
    echo "$printed"
    [ "$printed" = "cranecl: 12.5 15 17.5" ]
}
