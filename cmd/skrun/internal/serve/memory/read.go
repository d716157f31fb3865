package memory

import (
	"context"
	"errors"
	"io"
)

// firstBuffer is the room for a body of unknown length at first.
const firstBuffer = 2 << 10

// read appends at most limit bytes of a body to text. Beyond the free bytes, it has room for each buffer
// before it makes it. A body of unknown length doubles its buffer while room is to be had at once, and
// otherwise waits for room for the most that it could be.
func (r *Room) read(
	ctx context.Context, stage stage, text []byte, body io.Reader, length, limit int64, waited func(),
) ([]byte, error) {
	most := limit
	if length >= 0 {
		most = min(length+1, limit) // The last read needs room to find the end.
	}
	allowed := int64(FreeBytes)
	for int64(len(text)) < most {
		if len(text) == cap(text) {
			size := nextSize(int64(len(text)), most, length >= 0)
			if size > allowed && length < 0 && r.tryGrowing(stage, size) {
				allowed = size
			}
			if size > allowed {
				if refusal := r.wait(ctx, stage, most); refusal != nil {
					return nil, refusal
				}
				allowed = most
				waited()
			}
			text = append(make([]byte, 0, size), text...)
		}
		n, err := body.Read(text[len(text):min(int64(cap(text)), most)])
		text = text[:len(text)+n]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return text, err
		}
	}
	return text, nil
}

func (r *Room) tryGrowing(stage stage, size int64) bool {
	granted, ok := r.account.shares[stage].tryAcquire(size)
	if ok {
		r.hold(r.placeOf(stage), granted)
	}
	return ok
}

// nextSize is the buffer to make once one of some size is full. A sender who names a great length gets
// room for it only after sending something.
func nextSize(full, most int64, known bool) int64 {
	switch {
	case !known:
		return min(max(2*full, firstBuffer), most)
	case full < firstBuffer && most > FreeBytes:
		return firstBuffer
	}
	return most
}
