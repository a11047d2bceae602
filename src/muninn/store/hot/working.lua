-- Each change to working memory, as one atomic step. ARGV[1] is a JSON object, whose `step` names it.
--
-- A session has one hash in each space: from an entry's id to "SEQ TOKENS EXPIRES_AT KEY_DIGEST BODY".
-- A space's index holds its sessions by their last expiry, and a tenant's `due` holds them by their first.

local given = cjson.decode(ARGV[1])
local now = tonumber(given.now)

local function whole(number)
  return string.format('%.0f', number)
end

local function read(sessions)
  local held = {}
  for place, session in ipairs(sessions) do
    local flat = redis.call('HGETALL', session)
    for i = 1, #flat, 2 do
      local seq, tokens, expires_at, key = string.match(flat[i + 1], '^(%d+) (%d+) (%d+) (%S+) ')
      held[#held + 1] = {
        place = place, session = session, id = flat[i], value = flat[i + 1],
        seq = tonumber(seq), tokens = tonumber(tokens), expires_at = tonumber(expires_at), key = key,
      }
    end
  end
  return held
end

local function keep_for(key, milliseconds)
  if redis.call('PTTL', key) < milliseconds then
    redis.call('PEXPIRE', key, whole(milliseconds))
  end
end

local function finish(outcome)
  if given.once then
    redis.call('SET', given.once, given.content .. ' ' .. outcome, 'EX', given.once_seconds)
  end
end

local steps = {}

-- KEYS are the session's hashes, that of the identifier's own space first.
function steps.add()
  if redis.call('EXISTS', given.grave) == 1 then
    return {'erased'}
  end
  local held = read(KEYS)
  table.sort(held, function(one, other) return one.seq < other.seq end)
  local seq = math.max(now, #held > 0 and held[#held].seq + 1 or 0)
  -- A full Redis refuses a script only at its first write, so that must be the one that takes room.
  local head = table.concat({whole(seq), whole(given.tokens), given.expires_at, given.key}, ' ')
  redis.call('HSET', KEYS[1], given.id, head .. ' ' .. ARGV[2])

  local kept, total = {}, given.tokens
  for _, entry in ipairs(held) do
    if entry.key ~= '-' and entry.key == given.key then
      redis.call('HDEL', entry.session, entry.id)
    elseif entry.expires_at > now then
      kept[#kept + 1] = entry
      total = total + entry.tokens
    end
  end
  local reply = {'done'}
  for i, oldest in ipairs(kept) do
    if #kept - (i - 1) < given.max_entries and total <= given.max_tokens then
      break
    end
    redis.call('HDEL', oldest.session, oldest.id)
    total = total - oldest.tokens
    reply[#reply + 1] = {oldest.place, oldest.id, oldest.value}
  end

  redis.call('ZADD', given.index, 'GT', given.expires_at, KEYS[1])
  redis.call('ZADD', given.due, 'LT', given.expires_at, KEYS[1])
  for _, key in ipairs({KEYS[1], given.index, given.due}) do
    keep_for(key, math.ceil((tonumber(given.expires_at) - now) / 1000) + 1)
  end
  for _, session in ipairs(redis.call('ZRANGEBYSCORE', given.index, '-inf', given.now, 'LIMIT', 0, 8)) do
    if redis.call('EXISTS', session) == 0 then
      redis.call('ZREM', given.index, session)
    end
  end
  finish(given.id)
  return reply
end

function steps.remove()
  local wanted, count = {}, 0
  for _, id in ipairs(given.ids or {}) do
    wanted[id] = true
  end
  for _, entry in ipairs(read(KEYS)) do
    if not given.ids or wanted[entry.id] then
      redis.call('HDEL', entry.session, entry.id)
      count = count + (entry.expires_at > now and 1 or 0)
    end
  end
  finish(count)
  return {'done', count}
end

-- KEYS[1] is a tenant's `due`. It returns how many sessions it saw, and how many entries it deleted.
function steps.expire()
  local sessions, count = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', given.now, 'LIMIT', 0, 32), 0
  for _, session in ipairs(sessions) do
    local first
    redis.call('ZREM', KEYS[1], session)
    for _, entry in ipairs(read({session})) do
      if entry.expires_at <= now then
        count = count + redis.call('HDEL', session, entry.id)
      else
        first = math.min(first or entry.expires_at, entry.expires_at)
      end
    end
    if first then
      redis.call('ZADD', KEYS[1], whole(first), session)
      keep_for(KEYS[1], redis.call('PTTL', session))
    end
  end
  return {#sessions, count}
end

-- KEYS are each space's index, its grave and its set of hints. It does a bounded part, and returns 1 if that was all.
function steps.wipe()
  local room = given.room
  redis.call('ZREM', given.due, '') -- a first write that even a full Redis allows
  for i = 1, #KEYS, 3 do
    redis.call('SET', KEYS[i + 1], '', 'EX', given.grave_seconds)
    redis.call('UNLINK', KEYS[i + 2], unpack(redis.call('SMEMBERS', KEYS[i + 2])))
    for _, session in ipairs(redis.call('ZRANGE', KEYS[i], 0, room - 1)) do
      redis.call('UNLINK', session)
      redis.call('ZREM', KEYS[i], session)
      redis.call('ZREM', given.due, session)
      room = room - 1
    end
    if room == 0 then
      return 0
    end
  end
  return 1
end

-- Give an entry another value, unless it has been deleted meanwhile.
function steps.replace()
  return redis.call('HEXISTS', KEYS[1], given.id) == 1 and redis.call('HSET', KEYS[1], given.id, ARGV[2])
end

local earlier = given.once and redis.call('GET', given.once)
return earlier and {'repeated', earlier} or steps[given.step]()
