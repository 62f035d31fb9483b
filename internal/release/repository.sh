# The checks source this. A repository of the working tree, in a temporary folder, stands in for the published one.
checkout=$PWD module=$(go list -m) target=$(go env GOOS)-$(go env GOARCH) version=v0.0.1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export GIT_CONFIG_COUNT=3 GIT_CONFIG_KEY_0=url.file://$work/mote.git.insteadOf GIT_CONFIG_VALUE_0=https://$module \
	GIT_CONFIG_KEY_1=user.name GIT_CONFIG_VALUE_1=mote GIT_CONFIG_KEY_2=user.email GIT_CONFIG_VALUE_2=mote@localhost
git init -q --bare "$work/mote.git"
GIT_DIR=$work/mote.git GIT_WORK_TREE=$checkout sh -ec "git add -A; git commit -qm release; git tag $version"
git clone -q "$work/mote.git" "$work/clone"
