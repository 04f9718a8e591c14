#!/usr/bin/env bash
# Copies sonde, NVRTC and the shared libraries that sonde needs into one folder. That folder runs on
# Ubuntu 22.04 without a network and without root.
#   bundle.sh BINARY CUDA_DIR FOLDER
set -euo pipefail
binary=$1
cuda_dir=$2
folder=$3
newest_glibc=2.35

rm -rf "$folder"
mkdir -p "$folder/lib" "$folder/cuda/lib64"
install -m 755 "$binary" examples/harness/run.sh "$folder/"
cp "$cuda_dir"/lib64/libnvrtc* "$folder/cuda/lib64/"

# The libraries of glibc are not copied, because they must match the target machine's dynamic loader.
ldd "$binary" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|util)\.so/ { print $1, $3 }' |
    while read -r name path; do
        cp -L "$path" "$folder/lib/$name"
    done

needed=$(objdump -T "$folder/sonde" "$folder"/lib/* | grep -F '*UND*' | grep -o 'GLIBC_[0-9.]*' | sort -uV | tail -n 1)
needed=${needed#GLIBC_}
if [[ $(printf '%s\n' "$needed" "$newest_glibc" | sort -V | tail -n 1) != "$newest_glibc" ]]; then
    echo "This bundle needs glibc $needed, but Ubuntu 22.04 has only $newest_glibc. Build it on Ubuntu 22.04 or Debian 12." >&2
    exit 1
fi
echo "The bundle is in $folder. It needs glibc $needed and an NVIDIA driver."
