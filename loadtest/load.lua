-- Sends one request over and over, and compares every reply with one that has been checked.
--
-- At the end of its --duration wrk abandons the requests in flight, which the proxy has worked on
-- but which never count. So this script keeps the time: it stops sending, waits for the last
-- reply, and then interrupts wrk.

local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } timespec;
  int clock_gettime(int clock, timespec *time);
  int getpid(void);
  int kill(int pid, int signal);
]])
local CLOCK_MONOTONIC, SIGINT = 1, 2
local time = ffi.new("timespec")

local function now()
  ffi.C.clock_gettime(CLOCK_MONOTONIC, time)
  return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

local function read(path)
  local file = assert(io.open(path, "rb"))
  local content = file:read("*a")
  file:close()
  return content
end

local only_thread, message, expected_body, branch_header, expected_branch, seconds, started

-- Globals, so that done() can fetch them from the thread.
wrong, busy_connections, elapsed = 0, 0, 0

function setup(thread)
  only_thread = thread
end

function init(args)
  message, expected_body = wrk.format("POST", nil, nil, read(args[1])), read(args[2])
  branch_header, expected_branch = args[3], args[4]
  seconds, busy_connections = tonumber(args[5]), tonumber(args[6])
  started = now()
end

function request()
  elapsed = now() - started
  if elapsed < seconds then
    return message
  end
  busy_connections = busy_connections - 1
  if busy_connections == 0 then
    ffi.C.kill(ffi.C.getpid(), SIGINT)
  end
  return ""
end

function response(status, headers, body)
  local branch = headers[branch_header] or headers[branch_header:lower()]
  if status ~= 200 or branch ~= expected_branch or body ~= expected_body then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local broken = errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format(
    '{"messages": %d, "seconds": %f, "p99_microseconds": %d, "wrong": %d, "lost": %d}\n',
    summary.requests, only_thread:get("elapsed"), latency:percentile(99),
    only_thread:get("wrong"), broken + only_thread:get("busy_connections")))
end
