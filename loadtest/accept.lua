-- Sends requests that each have a new dedupe key and the next order key, and expects 202 for each.

local round = require("round")

local opening, middle, closing, most, first_key, keys
local sent, answered = 0, 0

function init(args)
  local body, most_text, first_text, keys_text = round.start(args)
  most, first_key, keys = tonumber(most_text), tonumber(first_text), tonumber(keys_text)
  wrk.headers["Idempotency-Key"] = "@DEDUPE@"
  opening, middle, closing = wrk.format("POST", nil, nil, body):match("(.*)@DEDUPE@(.*)@ORDKEY@(.*)")
  math.randomseed(os.time() + os.clock())
end

local function word()
  return math.random(0, 0x7fffffff)
end

function request()
  if not round.has_time() or answered >= most then
    return round.retire()
  end
  sent = sent + 1
  -- Random like a UUID, since keys that only grow would flatter the store's index.
  local dedupe_key = string.format("%08x-%08x-%08x-%08x", word(), word(), word(), word())
  return opening .. dedupe_key .. middle .. string.format("%08d", first_key + sent % keys) .. closing
end

function response(status)
  answered = answered + 1
  round.expect(status == 202)
end
