#!/usr/bin/env bash
# Puts a llama.cpp server and a language model into a folder, for 'make test-llm'.
#   setup-llm.sh FOLDER HUGGING_FACE_REPOSITORY
set -euo pipefail
folder=$1
repository=$2
mkdir -p "$folder"

if [[ ! -x $folder/llama-server ]]; then
    if ! server=$(command -v llama-server); then
        if ! command -v micromamba >/dev/null; then
            echo "llama-server was not found. Put it on PATH, or install micromamba so that this script can fetch it." >&2
            exit 1
        fi
        echo "Installing llama.cpp into $folder." >&2
        micromamba create --yes --quiet --prefix "$PWD/$folder/conda" -c conda-forge 'llama.cpp=*=cpu*'
        server=$PWD/$folder/conda/bin/llama-server
    fi
    ln -sf "$server" "$folder/llama-server"
fi

model=$folder/${repository##*/}.gguf
if [[ ! -f $model ]]; then
    echo "Downloading $repository and converting it into $model." >&2
    python3 -m pip install --quiet --upgrade --target "$folder/python" gguf huggingface_hub
    PYTHONPATH=$folder/python python3 test/llm/fetch_model.py "$repository" "$model"
fi
