function __mote_next
	set -l flag (commandline --current-token | string match --regex '^-.*=')
	mote complete (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null | string replace --regex '^' -- "$flag"
end
complete --command mote --condition __mote_next --no-files --arguments '(__mote_next)'
