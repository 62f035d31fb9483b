package ranks

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// Share returns rank 0's value, on every rank. It travels as JSON.
func Share[T any](g *Group, value T) (shared T, err error) {
	if g.Size() == 1 {
		return value, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return shared, err
	}
	if _, err := g.call(share, 0, 0, nil); err != nil {
		return shared, err
	}
	data = g.receive(data, 0)
	if g.Rank() == 0 {
		return value, nil
	}
	err = json.Unmarshal(data, &shared)
	return shared, err
}

// Collect returns each rank's value, on every rank. They travel as JSON.
func Collect[T any](g *Group, value T) ([]T, error) {
	if g.Size() == 1 {
		return []T{value}, nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	longest, err := g.call(collect, 0, int64(len(data)), nil)
	if err != nil {
		return nil, err
	}
	all, values := make([]byte, g.Size()*int(longest)), make([]T, g.Size())
	g.transport.Gather(all, append(data, bytes.Repeat([]byte(" "), int(longest)-len(data))...))
	g.transport.Broadcast(all, 0)
	for rank := range values {
		if err := json.Unmarshal(all[rank*int(longest):][:longest], &values[rank]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Same fails on every rank unless all have the same values. Those are compared as JSON, or
// bit for bit if they are []float32. what names them in the error, in the plural.
func (g *Group) Same(what string, values ...any) error {
	if g.Size() == 1 {
		return nil
	}
	hash := sha256.New()
	for _, value := range values {
		if floats, ok := value.([]float32); ok {
			hash.Write(bytesOf(floats))
		} else if err := json.NewEncoder(hash).Encode(value); err != nil {
			return err
		}
	}
	sums, err := Collect(g, hash.Sum(nil))
	if rank := slices.IndexFunc(sums, func(sum []byte) bool { return !bytes.Equal(sum, sums[0]) }); rank >= 0 {
		return fmt.Errorf("rank %d has other %s than rank 0: give every rank the same arguments and files", rank, what)
	}
	return err
}
