-- Sends one request over and over, and compares every reply with one that has been checked.
-- Arguments: the request body's file, the reply body's file, the branch's header and its value.

local function read(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

local threads = {}
local expected_body, branch_header, expected_branch

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.body = read(args[1])
  expected_body, branch_header, expected_branch = read(args[2]), args[3], args[4]
  wrong = 0 -- A global, so that done() can fetch it from the thread.
end

function response(status, headers, body)
  local branch = headers[branch_header] or headers[branch_header:lower()]
  if status ~= 200 or branch ~= expected_branch or body ~= expected_body then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"messages": %d, "microseconds": %d, "p99_microseconds": %d, "wrong": %d, "lost": %d}\n',
    summary.requests, summary.duration, latency:percentile(99), threads[1]:get("wrong"),
    errors.connect + errors.read + errors.write + errors.timeout))
end
