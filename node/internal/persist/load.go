package persist

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/persist/aof"
	"github.com/grapevine-pubsub/grapevine/node/internal/rdb"
)

const (
	loadChunk      = 256 << 10
	progressPeriod = 2 * time.Second
)

// loadCounts counts the keys that the start found in RDB form.
type loadCounts struct{ keys, expired int64 }

// loader reads files into the dataset, and never changes them.
type loader struct {
	ctx    context.Context
	data   Dataset
	logger *zap.Logger
	counts *loadCounts
	// skips is nil unless unsupported content is to be left out.
	skips *skips
}

func (l *loader) restore(entry rdb.Entry) error {
	err := l.data.Restore(entry)
	if content, unsupported := errors.AsType[*rdb.Unsupported](err); unsupported && l.skips != nil {
		content.Key = entry.Key.Name
		l.skips.note(content)
		return nil
	}
	l.counts.keys++
	return err
}

// loadDump loads a snapshot, if there is one, without the keys that have expired.
func (l *loader) loadDump(path string) error {
	if !exists(path) {
		return nil
	}
	now := time.Now().UnixMilli()
	return l.read(path, func(file *loadingFile) error {
		_, err := rdb.ReadSkipping(file.section(0, file.size), func(entry rdb.Entry) error {
			if at := entry.Key.Deadline; at != 0 && at < now {
				l.counts.expired++
				return nil
			}
			return l.restore(entry)
		}, l.skips.inRDB(now))
		return err
	})
}

// loadLogFile loads an RDB, commands, or the one followed by the other, and
// returns the size of what was whole. Only the last file of a log may be torn.
func (l *loader) loadLogFile(path string, last bool) (whole int64, err error) {
	err = l.read(path, func(file *loadingFile) error {
		in := file.section(0, file.size)
		if rdb.Begins(in) {
			// Nothing counts as expired, since a later command may extend its deadline.
			if whole, err = rdb.ReadSkipping(in, l.restore, l.skips.inRDB(0)); err != nil {
				return err
			}
		}
		end, err := file.endOfData(whole)
		if err != nil {
			return err
		}
		whole, err = aof.Replay(file.section(whole, end), whole, l.apply)
		if err != nil || whole == file.size {
			return err
		}
		if !last {
			return fmt.Errorf("offset %d: the file ends in the middle of a command or transaction, and is not the last of the log", whole)
		}
		l.logger.Warn("the append-only log has a torn tail; cutting it back to the last whole transaction",
			zap.String("file", path), zap.Int64("offset", whole), zap.Int64("bytes", file.size-whole))
		return nil
	})
	return whole, err
}

// read opens a file for load, and names it in any error.
func (l *loader) read(path string, load func(*loadingFile) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := load(&loadingFile{loader: l, file: file, size: info.Size(), reported: began}); err != nil {
		return fmt.Errorf("%s: %w", path, withRemedy(err))
	}
	l.skips.report(l.logger, path)
	l.logger.Info("loaded", zap.String("file", path), zap.Int64("bytes", info.Size()), zap.Duration("took", time.Since(began)))
	return nil
}

// loadingFile reports progress as it is read, and stops when the load is cancelled.
type loadingFile struct {
	loader   *loader
	file     *os.File
	size     int64
	reported time.Time
}

func (f *loadingFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := f.loader.ctx.Err(); err != nil {
		return 0, err
	}
	if time.Since(f.reported) >= progressPeriod {
		f.reported = time.Now()
		f.loader.logger.Info("still loading", zap.String("file", f.file.Name()), zap.Int64("percent", 100*offset/f.size))
	}
	return f.file.ReadAt(buffer, offset)
}

func (f *loadingFile) section(from, to int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), loadChunk)
}

// endOfData returns where the zeros that end the file begin, but not before
// floor. A loss of power can leave a file longer than the data that reached it.
func (f *loadingFile) endOfData(floor int64) (int64, error) {
	buffer := make([]byte, 4096)
	for end := f.size; end > floor; {
		if err := f.loader.ctx.Err(); err != nil {
			return 0, err
		}
		block := buffer[:min(end-floor, int64(len(buffer)))]
		end -= int64(len(block))
		if _, err := f.file.ReadAt(block, end); err != nil {
			return 0, err
		}
		if data := bytes.TrimRight(block, "\x00"); len(data) > 0 {
			return end + int64(len(data)), nil
		}
	}
	return floor, nil
}
