#!/usr/bin/env bash
# Runs what build.sh made under Wine, in a folder with spaces and accents, and leaves its pictures in dist/.
# The argument may be `wheel` or `zip`, to run only that one.
source "$(dirname "$0")/rig.sh"
folder="$WINEPREFIX/drive_c/Études de Zoë"
rm -rf "$folder" "$WINEPREFIX"/drive_c/users/*/AppData/*/aisim
mkdir "$folder"
cd "$folder"

# Prints the lines that match, and fails with the whole output if there are none.
expect() {
  local output=$(cat)
  grep -E "$1" <<<"$output" || { echo "Expected $1 in: $output" >&2; return 1; }
}

check_commands() {
  "$@" --version | expect ', compiled kernel'
  "$@" run five_node five_node_tour --json | expect '"makespan_ns": ?743'
  "$@" sweep five_node five_node_tour --vary 'noc->hbm:bw_gbs=100,200' --jobs 2 | expect '643 ns'
  "$@" model h100_sxm Llama-3.1-8B --batch 1 --isl 1024 | expect 'By source: silicon'
  "$@" render five_node --size 1366x768 -o "$name rendu é.png"
  cp "$name rendu é.png" "$root/dist/wine-$name-render.png"
}

# Prints the id of the window whose title matches $1, once it has settled. That takes longer on a busy machine, so this
# waits $2 seconds plus as long as the window took to appear.
await_window() {
  local began=$SECONDS
  until xdotool search --onlyvisible --name "$1" &>/dev/null; do
    if ((SECONDS - began > 600)) || ! kill -0 $app; then
      import -window root "$root/dist/wine-$name-failed.png"
      echo "No window has the title $1. See dist/wine-$name-failed.png." >&2
      return 1
    fi
    sleep 0.5
  done
  sleep $(($2 + SECONDS - began))
  xdotool search --onlyvisible --name "$1" | tail -1
}

# The arguments are the title to wait for, and the files to open.
open_window() {
  "${windowed[@]}" "${@:2}" </dev/null &>/dev/null &
  app=$!
  window=$(await_window "$1" 5)
  xdotool windowfocus "$window" sleep 1
}

close_window() {
  import -window root "$root/dist/wine-$name-$1.png"
  xdotool windowfocus "$window" sleep 1 key ctrl+q
  timeout 300 tail --pid $app -f /dev/null
  wait $app
}

check_window() {
  local study="$name, première étude.aisim"
  open_window 'five_node.*aisim' five_node five_node_tour
  xdotool key ctrl+shift+s
  dialog=$(await_window 'Save study' 2)
  xdotool windowfocus "$dialog" sleep 1 key Home shift+End Delete
  xdotool type --delay 100 "C:\\Études de Zoë\\$study"
  xdotool key Return
  await_window 'premi.*aisim' 1 >/dev/null
  close_window saved
  "$@" check "$study" | expect 'ok, a study with 1 kept run'
  open_window 'premi.*aisim' "C:\\Études de Zoë\\$study"
  close_window reopened
}

for name in ${1:-zip wheel}; do
  if [[ $name == wheel ]]; then
    console=(windows_python -m aisim_gui)
    windowed=(env WINEPATH="$rig/python/Library/bin" wine "$rig/python/pythonw.exe" -m aisim_gui)
  else
    unzip -q "$root"/dist/*windows*.zip
    if find aisim | grep -iE '/(ucrtbase|icuuc|mscms|bcryptprimitives)\.dll$'; then
      echo "The zip holds a stand-in of the rig." >&2
      exit 1
    fi
    for text in 'ICU License' HarfBuzz 'Code that Qt embeds' ' naga ' 'GNU LESSER'; do
      grep -q "$text" aisim/LICENCES.txt || { echo "LICENCES.txt lacks $text" >&2; exit 1; }
    done
    console=(windows aisim/aisim.exe)
    windowed=(wine aisim/aisim-window.exe)
  fi
  check_window "${console[@]}"
  check_commands "${console[@]}"
  if find "$WINEPREFIX"/drive_c/users/*/AppData -ipath '*/aisim/*' -name '*.log' -size +0 | grep .; then exit 1; fi
  echo "The $name works under $(wine --version 2>/dev/null)."
done
