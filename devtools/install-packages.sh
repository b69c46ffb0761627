#!/bin/sh
# Installs the Debian packages of the named groups whose programs are missing, and starts none of their services.
set -eu
PATH=$PATH:/usr/sbin:/sbin

# group, program, package
table='
base   git              git
base   make             make
base   python3          python3
swarm  dockerd          docker.io
swarm  busybox          busybox-static
swarm  ip               iproute2
swarm  iptables         iptables
tests  ssh              openssh-client
tests  sshd             openssh-server
tests  docker-registry  docker-registry
tests  age-keygen       age
tests  chromium         chromium
tests  pg_ctlcluster    postgresql
tests  redis-server     redis-server
tests  tini             tini
'

missing=$(
    echo "$table" | while read -r group program package; do
        case " $* " in *" $group "*) command -v "$program" >/dev/null || printf '%s ' "$package" ;; esac
    done
    "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || printf 'python3-venv '
    # The base of the image under test is made of Debian's Python, whichever one runs the tests.
    case " $* " in *" tests "*) dpkg-query --status python3-venv >/dev/null 2>&1 || printf 'python3-venv ' ;; esac
)
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install what these Debian packages hold: $missing" >&2
    exit 1
fi
if [ "$(id -u)" != 0 ]; then
    echo "Some programs are missing. This installs them: sudo apt-get install $missing" >&2
    exit 1
fi

# Debian starts a service as it installs it, unless this program refuses.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' >$policy
    chmod +x $policy
fi
echo "Installing $missing"
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove ca-certificates $missing

# Nor should an SSH server, a database or a registry start listening at the next boot.
if [ -d /run/systemd/system ]; then
    case " $missing" in *" postgresql "*) missing="$missing postgresql-common" ;; esac
    dpkg --listfiles $missing | sed -nE 's,.*/systemd/system/([^/@]+\.(service|socket))$,\1,p' | xargs -r systemctl disable
fi
