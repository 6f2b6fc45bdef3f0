# Sourced by the scripts that use uv.

# Installs uv as FOLDER/bin/uv, and gives it pip's settings, which it does not read.
install_uv() {
    python3 -m pip install --quiet --root-user-action=ignore --target "$1" 'uv==0.14.*'
    local index=${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null || true)}
    local certificates=${PIP_CERT:-$(python3 -m pip config get global.cert 2>/dev/null || true)}
    [[ -z $index ]] || export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$index}
    [[ -z $certificates ]] || export SSL_CERT_FILE=${SSL_CERT_FILE:-$certificates}
    export UV_PYTHON_DOWNLOADS=never UV_HTTP_TIMEOUT=300 UV_HTTP_RETRIES=5
}
