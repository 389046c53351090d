// Package resp turns a Redis client's bytes into commands, and replies into
// RESP2 or RESP3 bytes. It does no I/O and holds no buffers.
//
// The parser accepts and refuses what Redis 7.0 does, with Redis's error texts.
// That includes its leniencies: an array with a count of zero or less is an
// empty command, and the bytes that end an argument, like the one after the CR
// of a length line, may be anything. It departs from Redis in three ways:
//
//   - A NUL in an inline command or a length line is an ordinary byte. Redis
//     fails to find the end of such a line, and stalls until it is too long.
//   - A line past its limit is always refused. Redis lets one through if its
//     end arrives in the same read as the byte that passes the limit.
//   - [Limits.MaxArgs] and [Limits.MaxBulk] hold for inline commands too.
package resp
