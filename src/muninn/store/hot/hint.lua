-- Keep a hint. KEYS are the hint, its space's set of hints, and its space's grave. `working.lua` wipes them.

local space, seconds, most = ARGV[1], ARGV[2], tonumber(ARGV[3])
if redis.call('EXISTS', KEYS[3]) == 1 then
  return
end
redis.call('SADD', KEYS[2], KEYS[1])
redis.call('EXPIRE', KEYS[2], seconds)
redis.call('SET', KEYS[1], space, 'EX', seconds)
if redis.call('SCARD', KEYS[2]) > most then
  redis.call('UNLINK', redis.call('SPOP', KEYS[2]))
end
