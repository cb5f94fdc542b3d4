# shellcheck shell=bash
# Set-up that the scripts share; they source this file. It keeps to bash 3.2, which macOS ships.
# Installers read nothing and write to standard error, so a script's own input and output stay the user's.

set -euo pipefail

ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
VENV=$ROOT/.venv
TOOLS=$ROOT/.tools
PI_PACKAGE=@earendil-works/pi-coding-agent@1.12.0
NODE_PACKAGE=node@26

say() { printf 'pitap: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# conda_create FOLDER PACKAGE...
conda_create() {
    local conda
    for conda in micromamba mamba conda; do
        if have "$conda"; then
            say "installing ${*:2} from conda-forge into $1"
            "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" </dev/null >&2
            return
        fi
    done
    return 1
}

# Debian's Python lacks ensurepip without python3-venv, and then cannot make a working venv.
suitable_python() {
    "$1" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 14))' </dev/null >/dev/null 2>&1
}

find_python() {
    local python pyenv=${PYENV_ROOT:-$HOME/.pyenv}/versions
    for python in python3.14 python3 \
        "$pyenv"/3.14*/bin/python "$pyenv"/3.*/bin/python "$TOOLS/python/bin/python"; do
        if suitable_python "$python"; then
            echo "$python"
            return
        fi
    done
    if have uv; then
        uv python find --system 3.14 2>/dev/null && return
        uv python install 3.14 </dev/null >&2 && uv python find --system 3.14 && return
    fi
    conda_create "$TOOLS/python" python=3.14 pip && echo "$TOOLS/python/bin/python" && return
    die "Python 3.14 or newer, with its venv module, is needed and none was found." \
        "Install it (macOS: brew install python@3.14), or install uv or micromamba, which can fetch it."
}

# make_venv FOLDER: keeps a venv that works. One that was moved does not: its scripts name the old place.
make_venv() {
    local python
    if suitable_python "$1/bin/python" && grep -qF "$1" "$1/bin/activate"; then
        return
    fi
    python=$(cd "$ROOT" && find_python) || exit
    (cd "$ROOT" && "$python" -m venv --clear --without-pip "$1") </dev/null >&2
}

# pip_install VENV ARGUMENT...
pip_install() {
    local python=$1/bin/python
    shift
    if uv --version >/dev/null 2>&1; then
        uv pip install --quiet --compile-bytecode --python "$python" "$@"
    else
        "$python" -m pip --version >/dev/null 2>&1 || "$python" -m ensurepip >/dev/null
        "$python" -m pip install -qq --disable-pip-version-check "$@"
    fi </dev/null >&2
}

# Several pis may start at once. The link's target is the id of the process that holds it.
lock_venv() {
    local holder
    until ln -s $$ "$VENV.lock" 2>/dev/null; do
        [ -w "$ROOT" ] || die "cannot install into $ROOT, which is read-only."
        holder=$(readlink "$VENV.lock") || continue
        kill -0 "$holder" 2>/dev/null || rm -f "$VENV.lock"
        sleep 1
    done
    trap 'rm -f "$VENV.lock"' EXIT
}

# Wheels only: a slightly older release is better than one that needs a compiler.
install_extras() {
    (cd "$ROOT" && pip_install "$VENV" --only-binary :all: --no-binary pitap --editable ".[$1]")
}

# is_current EXTRAS: whether they are installed, and neither pyproject.toml nor the checkout's place has changed.
is_current() {
    local stamp=$VENV/installed-$1
    [ -x "$VENV/bin/python" ] && [ -f "$stamp" ] && [ "$(<"$stamp")" = "$ROOT$(<"$ROOT/pyproject.toml")" ]
}

# need_pitap EXTRAS [FEWER]: installs pitap unless it is current. It makes do with FEWER if EXTRAS fail.
need_pitap() {
    is_current "$1" && return
    lock_venv
    if ! is_current "$1"; then
        say "installing into $VENV; the first time takes a minute or two"
        make_venv "$VENV"
        if ! install_extras "$1"; then
            [ $# = 2 ] && install_extras "$2" || die "the installation failed; the cause is above."
            say "installed with $2 alone, since $1 failed. To try again, delete $VENV."
        fi
        printf %s "$ROOT$(<"$ROOT/pyproject.toml")" >"$VENV/installed-$1"
        say "installed. The command is $VENV/bin/pitap"
    fi
    rm -f "$VENV.lock"
    trap - EXIT
}

# need_node_packages NAME@VERSION...: a private copy of each, in .tools.
need_node_packages() {
    local package missing=()
    for package; do
        grep -qs "\"version\": *\"${package##*@}[\".-]" "$TOOLS/node_modules/${package%@*}/package.json" ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    local PATH=$PATH:$TOOLS/npm/bin
    have npm || conda_create "$TOOLS/npm" nodejs=26 ||
        die "npm is needed to install ${missing[*]}." \
            "Install Node (macOS: brew install node; Debian: sudo apt-get install npm), then try again."
    say "installing ${missing[*]} into $TOOLS"
    mkdir -p "$TOOLS"
    # The `node` package puts its program in place with an install script.
    [ -f "$TOOLS/package.json" ] || echo '{"private": true, "allowScripts": {"node": true}}' >"$TOOLS/package.json"
    npm install --prefix "$TOOLS" --save-exact --no-audit --no-fund --loglevel error "${missing[@]}" </dev/null >&2 ||
        die "npm could not install ${missing[*]}; the cause is above."
}

need_pi() {
    need_node_packages "$NODE_PACKAGE" "$PI_PACKAGE"
    [ -x "$TOOLS/node_modules/.bin/node" ] ||
        die "npm did not run the install script of its node package." \
            "Run: npm rebuild --prefix '$TOOLS' --ignore-scripts=false node"
}
