-- wrk script: post each line of the file in the first argument, in turn.
local requests, turn = {}, 0

function init(args)
  for line in io.lines(args[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, line) end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  io.write(string.format('\n{"requests": %d, "errors": %d}\n', summary.requests, errors))
end
