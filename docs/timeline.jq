# Draws the trace of a failed scenario as the README's picture. Its colours suit light and dark pages.
#
#   tidegate check examples/gallery/scenarios/double-buffer.toml --trace race.json
#   jq -rf docs/timeline.jq race.json >docs/timeline.svg
"#737d87" as $grey | "#3b82d6" as $blue | "#e5484d" as $red
| .traceEvents as $events
| [$events[] | select(.name == "thread_name")] as $streams
| [$events[] | select(.cat == "transfer" and (.name | test("write|copy")))] as $commands
| ($commands | map(.ts) | min | floor) as $first
| ($commands | map(.ts + .dur) | max | ceil) as $last
| def x: 130 + (. - $first) * 600 / ($last - $first) | round;
  def y: . as $track | 150 - 100 * ($streams | map(.tid) | index($track));
  def text($x; $y; $colour; $anchor): "<text x='\($x)' y='\($y)' fill='\($colour)' text-anchor='\($anchor)'>\(.)</text>";
  def line($x1; $y1; $x2; $y2; $style): "<path d='M\($x1) \($y1)L\($x2) \($y2)' \($style)/>";
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 830 235' width='830' font-family='sans-serif' font-size='14'>",
  "<marker id='tip' viewBox='0 0 8 8' refX='8' refY='4' markerWidth='8' markerHeight='8' orient='auto'><path d='M0 0L8 4L0 8z' fill='\($grey)'/></marker>",
  ($streams[] | (.tid | y) as $y
    | (.args.name | text(4; $y + 5; $grey; "start")), line(130; $y; 730; $y; "stroke='\($grey)' opacity='.4'")),
  (range($first; $last + 1) | x as $x | "\(.) µs" | text($x; 222; $grey; "middle")),
  ($commands[] | (.tid | y) as $y | (if .args.finding then $red else $blue end) as $colour
    | "<rect x='\(.ts | x)' y='\($y - 12)' width='\((.ts + .dur | x) - (.ts | x))' height='24' rx='3' fill='\($colour)'/>",
      ((.ts + .dur / 2 | x) as $x | .args.text | capture("do = \"(?<verb>\\w+)\", \\w+ = \"(?<buffer>\\w+)\"")
        | "\(.verb) \(.buffer)" | text($x; if $y < 100 then $y - 22 else $y + 32 end; $colour; "middle"))),
  # An arrow is a pair of flow events: a wait, or the two sides of a finding.
  ([$events[] | select(.id)] | group_by(.cat, .id)[] | sort_by(.ts)
    | map([(.ts | x), (.tid | y | if . < 100 then . + 12 else . - 12 end)]) as [[$x1, $y1], [$x2, $y2]]
    | if .[0].cat == "wait"
      then line($x1; $y1; $x2; $y2; "stroke='\($grey)' marker-end='url(#tip)'"), ("wait" | text($x1 + 20; $y1 + 38; $grey; "end"))
      else line($x1 + 20; $y1; $x2; $y2; "stroke='\($red)' stroke-width='2.5' stroke-dasharray='7 5'"),
        ("race: \(.[0].name)" | text($x2 + 58; $y2 - 34; $red; "start"))
      end),
  "</svg>"
