#!/usr/bin/env bash
# Uses the Python package from outside the checkout, in each way that it is installed. `make test-python` runs this.
set -euo pipefail
tools=$1 oldest_python=$2
source internal/release/repository.sh
unset MAKEFLAGS MOTE_BINARY MOTE_TARGET PYTHONPATH
cd "$work"

has_the_version() {
	test "$("$1/bin/python" -c 'import mote; print(mote.__version__)')" = "${version#v}"
	test "$("$1/bin/mote" --version | cut -d ' ' -f 2)" = $version
}

echo "pip install from a git URL, with the oldest Python and NumPy and nothing else"
"$oldest_python" -m venv bare
bare/bin/pip install -q "git+file://$work/mote.git" "$(sed -n 's/^dependencies = \["numpy>=\(.*\)"\]/numpy==\1.*/p' clone/pyproject.toml)"
has_the_version bare
bare/bin/python -c 'import math, mote; assert math.isclose(mote.integrate("x^2", over="x=0:3").estimate, 9, rel_tol=1e-2)'

echo "The sdist, which must hold all that Go compiles or embeds"
make -s -C clone wheels DIST_TARGETS="$target" PACKAGE_TOOLS="$tools"
tar -xzf "clone/bin/dist/mote_engine-${version#v}.tar.gz"
go list -C "mote_engine-${version#v}" -deps ./cmd/mote ./internal/release >/dev/null

echo "The wheel"
"$tools/uv" venv -q --python "$tools/python" full
"$tools/uv" pip install -q --python full "$(echo clone/bin/dist/*.whl)[test]"
has_the_version full
grep -q gorgonia.org/gorgonia full/lib/python3*/site-packages/mote/bin/THIRD_PARTY_LICENSES.txt
source full/bin/activate
pytest -p no:cacheprovider "$checkout/python/tests"
