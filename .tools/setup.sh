#!/usr/bin/env bash
# Installs whatever this machine lacks for building or testing sonde, and prints what it installs.
#   setup.sh build|test|slurm|bundle CUDA_DIR
# If no CUDA toolkit is installed, NVRTC and the CUDA headers are taken from NVIDIA's Python packages
# and put into CUDA_DIR. For a bundle, those of CUDA 12.4 are always used. When the script runs on a
# terminal, it asks before installing anything.
set -euo pipefail
purpose=$1
cuda_dir=$2
cc=${CC:-cc}
homes=("${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr "$cuda_dir")
nvrtc_version=12.9.86
runtime_version=12.9.79
if [[ $purpose == bundle ]]; then
    homes=("$cuda_dir")
    nvrtc_version=12.4.127
    runtime_version=12.4.127
fi

confirm() {
    echo "sonde needs $1." >&2
    [[ -t 0 && -t 2 ]] || return 0
    read -r -p "Install now? [Y/n] " answer
    [[ $answer != [nN]* ]] || { echo "Nothing was installed." >&2 && exit 1; }
}

give_up() {
    echo "$1." >&2
    echo "You can also build on another machine and copy build/sonde here. 'make run' and 'make install' will use it." >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

has_header() {
    has "$cc" && echo "#include <$1>" | "$cc" -E -DPCRE2_CODE_UNIT_WIDTH=8 - >/dev/null 2>&1
}

has_cuda() {
    local home
    for home in "${homes[@]}"; do
        [[ -n $home && -f $home/include/cuda.h && -f $home/include/nvrtc.h ]] || continue
        compgen -G "$home/lib*/libnvrtc.so.1[23]" >/dev/null && return 0
        compgen -G "$home/lib/*/libnvrtc.so.1[23]" >/dev/null && return 0
    done
    return 1
}

install_packages() {
    local packages=() sudo=()
    has_header stdio.h || packages+=(gcc libc6-dev)
    has_header jansson.h || packages+=(libjansson-dev)
    has_header curl/curl.h || packages+=(libcurl4-openssl-dev)
    has_header pcre2.h || packages+=(libpcre2-dev)
    has_header zlib.h || packages+=(zlib1g-dev)
    if [[ $purpose == slurm ]]; then
        [[ -x /usr/sbin/slurmd && -x /usr/sbin/slurmctld ]] || packages+=(slurmctld slurmd slurm-client munge)
    fi
    if [[ $purpose == test || $purpose == slurm ]]; then
        has_header cmocka.h || packages+=(libcmocka-dev)
        has python3 || packages+=(python3)
    fi
    has_cuda || python3 -m pip --version >/dev/null 2>&1 || packages+=(python3-pip ca-certificates)
    ((${#packages[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    local by_hand="Install your system's versions of these Debian packages: ${packages[*]}"
    if ! has apt-get || ! has "${sudo[0]:-apt-get}"; then
        give_up "$by_hand"
    fi
    confirm "these packages: ${packages[*]}"
    # The update fails if any one package source is unreachable, but the others may have what is needed.
    "${sudo[@]}" apt-get update -qq || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" ||
        give_up "$by_hand"
}

# NVRTC 12 is installed because drivers for both CUDA 12 and CUDA 13 can run its code.
install_cuda() {
    has_cuda && return 0
    confirm "NVRTC and the CUDA headers (a download of up to 95 MB from NVIDIA's packages, into $cuda_dir)"
    local wheels=$cuda_dir/wheels wheel
    mkdir -p "$wheels" "$cuda_dir/include" "$cuda_dir/lib64"
    python3 -m pip download --quiet --no-deps --only-binary=:all: --dest "$wheels" \
        "nvidia-cuda-nvrtc-cu12==$nvrtc_version" "nvidia-cuda-runtime-cu12==$runtime_version" ||
        give_up "NVRTC could not be fetched. Install the CUDA toolkit, 12 or 13, or point CUDA_HOME at one"
    for wheel in "$wheels"/*.whl; do
        python3 -m zipfile -e "$wheel" "$wheels"
    done
    mv "$wheels"/nvidia/cuda_nvrtc/lib/libnvrtc{,-builtins}.so.* "$cuda_dir/lib64/"
    mv "$wheels"/nvidia/cuda_nvrtc/include/nvrtc.h "$wheels"/nvidia/cuda_runtime/include/cuda.h "$cuda_dir/include/"
    rm -rf "$wheels"
    echo "Installed NVRTC ${nvrtc_version%.*} into $cuda_dir." >&2
}

install_packages
install_cuda
