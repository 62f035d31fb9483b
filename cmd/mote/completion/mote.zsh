#compdef mote
_mote() {
	local -a next=($(${~words[1]} complete "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null))
	compset -P '-*='
	compadd -a next || _files
}
if [[ $funcstack[1] == _mote ]]; then _mote; else compdef _mote mote; fi
