package store

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/skrun/skrun/runtime"
)

// A set of known values is a sorted set of their digests, scored by when each stops counting.
const knownPrefix = "skrun:known:"

// membersPerScript keeps a script short, since Redis serves nobody else while it runs.
const membersPerScript = 2000

// ARGV is the members' life, the most to keep, and then the members.
var remember = redis.NewScript(clock + `redis.call("ZREMRANGEBYSCORE", KEYS[1], "-inf", now)
for i = 3, #ARGV do redis.call("ZADD", KEYS[1], now + ARGV[1], ARGV[i]) end
redis.call("ZREMRANGEBYRANK", KEYS[1], 0, -ARGV[2] - 1)
return redis.call("PEXPIRE", KEYS[1], math.ceil(ARGV[1] / 1000))`)

// ARGV is the members. The answer has 1 for each that counts.
var recall = redis.NewScript(clock + `local found = {}
for i, member in ipairs(ARGV) do
  found[i] = tonumber(redis.call("ZSCORE", KEYS[1], member) or 0) > now and 1 or 0
end
return found`)

func (s *redisStore) Remember(ctx context.Context, set string, members []runtime.Member, life time.Duration) error {
	for some := range slices.Chunk(members, membersPerScript) {
		args := appendMembers([]any{life.Microseconds(), runtime.MaxMembers}, some)
		if err := s.run(ctx, remember, []string{knownPrefix + set}, args...).Err(); err != nil {
			return err
		}
	}
	return nil
}

func (s *redisStore) Recall(ctx context.Context, set string, members []runtime.Member) (found []bool, _ error) {
	for some := range slices.Chunk(members, membersPerScript) {
		answer, err := s.run(ctx, recall, []string{knownPrefix + set}, appendMembers(nil, some)...).BoolSlice()
		if err != nil {
			return nil, err
		}
		found = append(found, answer...)
	}
	return found, nil
}

func appendMembers(args []any, members []runtime.Member) []any {
	for i := range members {
		args = append(args, members[i][:])
	}
	return args
}
