# shellcheck shell=sh
# Stopping and starting the API server, and keeping a removed etcd down.

# ask_api URL SECONDS: prints the HTTP status.
# The certificate is not checked: no credential is sent, and only to this node.
ask_api() {
  curl -q -sk --noproxy '*' --max-time "$2" -o /dev/null -w '%{http_code}' "$1"
}

# api_stopped SECONDS: only a refused connection counts. A server that is merely slow has not stopped.
api_stopped() {
  own_host "$API_LISTEN"
  ask_api "https://$HOST:$API_PORT/readyz" "$1" >/dev/null
  [ $? -eq 7 ]
}

# The kubelet runs every file in its folder, whatever its name, so a manifest has to leave it.
park() {
  if [ ! -e "$1" ]; then return 0; fi
  bounded mkdir -p -- "$STATE/parked" && bounded mv -f -- "$1" "$STATE/parked/${1##*/}"
}

stop_api() {
  case $API_KIND in
    none) finish 'done' 'this node has no API server' ;;
    with-etcd) finish failed "the API server shares etcd's process, and stops only when the member is retired" ;;
    unit) bounded systemctl stop -- "$API_UNIT" || finish failed "$PROBLEM" ;;
    static-pod)
      if [ ! -e "$API_MANIFEST" ] && [ ! -e "$STATE/parked/${API_MANIFEST##*/}" ] && ! api_stopped 3; then
        finish failed "port $API_PORT is open, but there is no manifest at $API_MANIFEST; set apiServer.manifest"
      fi
      park "$API_MANIFEST" || finish failed "$PROBLEM"
      ;;
  esac
  until api_stopped 3; do
    if ! time_left || [ "$LEFT" -le 3 ]; then
      finish failed "the API server was told to stop, but port $API_PORT is still open; is the kubelet running?"
    fi
    sleep 0.2
  done
  finish 'done' 'the API server has stopped'
}

start_api() {
  case $API_KIND in
    none | with-etcd) finish 'done' 'this node has no API server that stops by itself' ;;
    unit) bounded systemctl start --no-block -- "$API_UNIT" || finish failed "$PROBLEM" ;;
    static-pod)
      parked=$STATE/parked/${API_MANIFEST##*/}
      if [ ! -e "$API_MANIFEST" ]; then
        if [ ! -e "$parked" ]; then finish failed "there is no manifest at $API_MANIFEST or $parked"; fi
        # The kubelet ignores names that begin with a dot, so it never reads half a copy.
        hidden=$(dirname -- "$API_MANIFEST")/.etcd-handover
        bounded cp -pP -- "$parked" "$hidden" || finish failed "$PROBLEM"
        bounded mv -- "$hidden" "$API_MANIFEST" || finish failed "$PROBLEM"
      fi
      rm -f -- "$parked"
      ;;
  esac
  finish 'done' 'the API server is set to run'
}

# Every step is tried even if one fails: each of them alone may be what keeps the member down.
retire() {
  problems=''
  retire_services
  if [ -n "$problems" ]; then finish failed "${problems#; }"; fi
  finish 'done' 'etcd will not start again'
}

retire_manifest() {
  park "$1" || problems="$problems; $PROBLEM"
}

retire_unit() {
  bounded systemctl stop -- "$1" || problems="$problems; $PROBLEM"
  bounded systemctl disable -- "$1" || problems="$problems; $PROBLEM"
}
