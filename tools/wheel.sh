#!/usr/bin/env bash
# Builds a manylinux wheel in dist/, by way of the source archive, and tries it as a user would. `make wheel` calls it.
set -euo pipefail
cd "$(dirname "$0")/.."
unset PYTHONPATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

uv build --python python --out-dir "$work"
auditwheel repair --strip --wheel-dir "$work/repaired" "$work"/*.whl
wheel=$(echo "$work"/repaired/*.whl)

python -m zipfile --extract "$wheel" "$work/content"
if grep -rlF -e "$PWD/" -e "$(uv cache dir)/" -e "$(python -c "import sys; print(sys.base_prefix)")/" "$work/content"; then
    echo "These files of the wheel name a folder of this machine." >&2
    exit 1
fi

uv venv --quiet --python python "$work/bare"
uv pip install --quiet --python "$work/bare" --only-binary :all: "$wheel"
env -i PATH="$work/bare/bin" python -I - <<'END'
import numpy as np, treeforge

X = np.random.default_rng(0).normal(size=(2000, 4))
y = X[:, 0] * X[:, 1] > 0
assert treeforge.RandomForestClassifier(n_jobs=-1, random_state=0).fit(X[500:], y[500:]).score(X[:500], y[:500]) > 0.9
treeforge.show_versions()
END

mkdir -p dist
mv -v "$wheel" "$work"/*.tar.gz dist/
