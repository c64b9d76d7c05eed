-- Sends the calls in a file in turn. Each line is a body, a tab, and a text that its reply must
-- hold. A call's JSON-RPC id is its line number, which is how a reply is matched to it.
local requests, expected, turn, threads = {}, {}, 0, {}

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  right, wrong, example = 0, 0, ""
  for line in io.lines(arguments[1]) do
    local body, text = line:match("^(.-)\t(.*)$")
    table.insert(requests, wrk.format("POST", nil, nil, body))
    table.insert(expected, text)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  local text = expected[tonumber(body:match('"id":(%d+)'))]
  local failed = body:find('"isError":true', 1, true) or not body:find('"result":', 1, true)
  if status == 200 and text and not failed and body:find(text, 1, true) then
    right = right + 1
  else
    wrong, example = wrong + 1, status .. " " .. body
  end
end

function done(summary, latency)
  local thread, errors = threads[1], summary.errors
  local lost = errors.connect + errors.read + errors.write + errors.timeout
  print("checked", thread:get("right"), thread:get("wrong") + lost, summary.duration,
    latency:percentile(99), thread:get("example"))
end
