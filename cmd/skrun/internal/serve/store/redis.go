package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/egress"
)

// timeout bounds how long a call waits for Redis before it is refused.
const timeout = 2 * time.Second

const (
	poolSize = 16
	// maxIdle is shorter than the time after which balancers and firewalls drop a connection without a word.
	maxIdle = 30 * time.Second
)

// Every script works on sorted sets scored in microseconds of the server's clock, so that the
// replicas' clocks need not agree. A script whose answer is lost is run again, so each must give the
// same answer and change nothing the second time.
const clock = `local time = redis.call("TIME")
local now = time[1] * 1000000 + time[2]
`

// ARGV is the call's id, then each key's calls and period. The answer is the wait, and then the position
// of each key that is used up.
var take = redis.NewScript(clock + `if redis.call("ZSCORE", KEYS[1], ARGV[1]) then return {0} end
local wait, full = 0, {}
for i, key in ipairs(KEYS) do
  local calls, period = tonumber(ARGV[2 * i]), tonumber(ARGV[2 * i + 1])
  redis.call("ZREMRANGEBYSCORE", key, "-inf", now - period)
  local blocking = redis.call("ZRANGE", key, -calls, -calls, "WITHSCORES")[2]
  if blocking then
    wait = math.max(wait, blocking + period - now)
    table.insert(full, i - 1)
  end
end
if wait == 0 then
  for i, key in ipairs(KEYS) do
    redis.call("ZADD", key, now, ARGV[1])
    redis.call("PEXPIRE", key, math.ceil(ARGV[2 * i + 1] / 1000))
  end
end
return {wait, unpack(full)}`)

// A ticket is good only in the run of Redis that issued it. A restart from a snapshot, or a replica
// that takes over, could otherwise bring back one that has been used.
const ticketOfRun = `local ticket = string.match(redis.call("INFO", "server"), "run_id:(%x+)") .. ARGV[1]
`

// ARGV is the ticket, its life and the most tickets to keep.
var issue = redis.NewScript(clock + ticketOfRun + `redis.call("ZADD", KEYS[1], now + ARGV[2], ticket)
redis.call("ZREMRANGEBYRANK", KEYS[1], 0, -ARGV[3] - 1)
return redis.call("PEXPIRE", KEYS[1], math.ceil(ARGV[2] / 1000))`)

// KEYS[2] is this attempt's own, and remembers for a minute that it succeeded.
var redeem = redis.NewScript(clock + ticketOfRun + `redis.call("ZREMRANGEBYSCORE", KEYS[1], "-inf", now)
if redis.call("ZREM", KEYS[1], ticket) == 1 then redis.call("SET", KEYS[2], 1, "EX", 60) end
return redis.call("EXISTS", KEYS[2])`)

// Shared is a Store that also keeps budgets and known values.
type Shared interface {
	Store
	runtime.Store
}

type redisStore struct {
	client  *redis.Client
	log     *slog.Logger
	failing atomic.Bool
}

// NewRedis returns a Store in Redis or Valkey, which need not be up yet. A password in the URL
// overrides the one given.
func NewRedis(url, password string, log *slog.Logger) (Shared, error) {
	options, err := redis.ParseURL(url)
	if err != nil { // err would repeat the URL's password
		return nil, errors.New("the Redis URL is not valid; write redis[s]://HOST:PORT/DB or unix:///PATH")
	}
	options.Password = cmp.Or(options.Password, password)
	options.ContextTimeoutEnabled, options.DisableIdentity = true, true
	// go-redis cannot tell that an idle TLS connection has been closed. It finds out by using it, and all
	// of the pool may have gone at once.
	options.PoolSize = cmp.Or(options.PoolSize, poolSize)
	options.MaxRetries, options.DialerRetries = options.PoolSize+1, 1
	options.MinRetryBackoff, options.MaxRetryBackoff = -1, -1
	options.ConnMaxIdleTime = cmp.Or(options.ConnMaxIdleTime, maxIdle)
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if options.Network == "tcp" {
		options.Dialer = dialer(options.TLSConfig)
	}
	logging.Disable() // it would log each failed call; observe logs each outage
	s := &redisStore{client: redis.NewClient(options), log: log}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	s.observe(s.client.Ping(ctx).Err())
	return s, nil
}

func dialer(config *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := egress.DialService(ctx, egress.System, address)
		if err == nil && config != nil {
			conn = tls.Client(conn, config)
		}
		return conn, err
	}
}

func (s *redisStore) run(ctx context.Context, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answer := script.Run(bounded, s.client, keys, args...)
	if ctx.Err() == nil { // a caller who hung up says nothing about Redis
		s.observe(answer.Err())
	}
	return answer
}

func (s *redisStore) observe(err error) {
	was := s.failing.Swap(err != nil)
	switch {
	case err != nil && !was:
		s.log.Error("Redis cannot be used; calls with a rate limit, a budget or an approval are refused until it can",
			"cause", err)
	case err == nil && was:
		s.log.Info("Redis is back")
	}
}

func (s *redisStore) Take(ctx context.Context, quotas []runtime.Quota) (time.Duration, error) {
	var keys []string
	args := []any{rand.Text()}
	for _, quota := range quotas {
		keys = append(keys, "skrun:rate:"+quota.Key)
		args = append(args, quota.Calls, quota.Per.Microseconds())
	}
	answer, err := s.run(ctx, take, keys, args...).Int64Slice()
	if err != nil {
		return 0, err
	}
	for _, i := range answer[1:] {
		quotas[i].UsedUp = true
	}
	return time.Duration(answer[0]) * time.Microsecond, nil
}

func ticketsOf(owner string) []string { return []string{"skrun:approvals:" + owner} }

func (s *redisStore) Issue(ctx context.Context, owner, ticket string, life time.Duration) error {
	return s.run(ctx, issue, ticketsOf(owner), ticket, life.Microseconds(), MaxTickets).Err()
}

func (s *redisStore) Redeem(ctx context.Context, owner, ticket string) (bool, error) {
	removed, err := s.run(ctx, redeem, append(ticketsOf(owner), "skrun:redeemed:"+rand.Text()), ticket).Int64()
	return removed == 1, err
}

func (s *redisStore) Failing() bool { return s.failing.Load() }

func (s *redisStore) Close() error { return s.client.Close() }
