#!/usr/bin/env bash
# Uses mote from outside the checkout, in each way that it is installed. `make test-release` runs this.
set -euo pipefail
source internal/release/repository.sh

trains_and_samples() {
	test "$("$1" --version | cut -d ' ' -f 2)" = $version
	"$1" train --steps 5 --batch 8 --out "$work/$2"
	"$1" sample "$work/$2" --n 2 --steps 2 --out "$work/$2.png"
	test -s "$work/$2.png"
}

echo "An unpacked archive"
go run -C "$work/clone" ./internal/release "$work/dist" "$target"
cd "$work/dist"
shasum -a 256 -c SHA256SUMS
tar -xzf "mote-$version-$target.tar.gz"
cd "mote-$version-$target"
grep -q gorgonia.org/gorgonia THIRD_PARTY_LICENSES.txt
trains_and_samples ./mote unpacked
./mote kalman score examples/nile.csv
source completion/mote.bash
COMP_LINE='mote tr' COMP_POINT=7 _mote ./mote
test "${COMPREPLY[*]}" = train

# A module cache of its own keeps this version out of the real one, which serves the dependencies.
cd "$work"
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOPRIVATE=$module GOMODCACHE=$work/modules GOBIN=$work/bin GOFLAGS='-trimpath -modcacherw' CGO_ENABLED=0

echo "go install from a git URL"
go install "$module/cmd/mote@$version"
trains_and_samples bin/mote installed

echo "Another module, which runs the example of each public package"
mkdir -p user/examples
cp clone/examples/*.{mote,json,csv} user/examples
for package in $(go list -C "$checkout" -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./... | grep -v /internal/); do
	folder=${package#"$module"/}
	mkdir -p "user/$folder"
	cp "clone/$folder/example_test.go" "user/$folder"
done
cd user
go mod init example.com/user
read -ra get <<<"$(sed -n "s/^\(go get .*\)@main.*/\1@$version/p" ../clone/docs/install.md)"
"${get[@]}"
go test -vet=off ./...
