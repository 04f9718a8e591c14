# bash completion for sonde. Commands and options are read from sonde's --help, so they stay up to date.
# shellcheck shell=bash

_sonde() {
    local program=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} option=$3 choices=""
    # bash splits --option=value into three words.
    if [[ $word == = ]]; then
        word="" option=${COMP_WORDS[COMP_CWORD - 1]}
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)) && [[ $word == -* ]]; then
        choices="--help --version"
    elif ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        choices=$("$program" --help 2>/dev/null | awk '/^  [a-z]+ +[A-Z]/ { print $1 }')
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        choices="" # the words after -- belong to another program
    elif [[ $option == --target ]]; then
        choices=$("$program" list 2>/dev/null | grep '^[a-z]')
    elif [[ $option == --provider ]]; then
        choices="openai anthropic gemini deepseek ollama vllm llamacpp file"
    elif [[ $option == --protocol ]]; then
        choices="chat responses messages"
    elif [[ $word == -* ]]; then
        choices=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sonde sonde
