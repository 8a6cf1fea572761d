// Package protocol has the records that a Pinion agent and its clients exchange.
//
// A union is an interface, whose members a type switch tells apart. Each member is a pointer, and one that this
// version does not know is an [*Unknown].
package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
)

// DecodeEvent reads one event from valid JSON, which it keeps. It never fails: see [Unknown].
func DecodeEvent(data []byte) Event {
	event := decodeEvent(data)
	event.keep(data)
	return event
}

type received struct{ data json.RawMessage }

// JSON gives the record as it came, with any fields that this version does not know.
func (r *received) JSON() json.RawMessage { return r.data }

func (r *received) keep(data []byte) { r.data = data }

// Unknown is a member of any union that this version does not know.
type Unknown struct {
	received
	// Tag is its type, role or method.
	Tag string
}

// EventType gives the record's type on the wire.
func (u *Unknown) EventType() string { return tagOf(u.data, "type") }

// MarshalJSON gives the record as it came.
func (u *Unknown) MarshalJSON() ([]byte, error) { return u.data.MarshalJSON() }

func unknown(tag string, data []byte) *Unknown {
	return &Unknown{received{bytes.Clone(data)}, tag}
}

func tagOf(data []byte, field string) (tag string) {
	// The agent writes the tag first, which spares a pass over every delta.
	if rest, ok := bytes.CutPrefix(data, []byte(`{"`+field+`":"`)); ok {
		if end := bytes.IndexAny(rest, `"\`); end >= 0 && rest[end] == '"' {
			return string(rest[:end])
		}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil || json.Unmarshal(fields[field], &tag) != nil {
		return ""
	}
	return tag
}

// lenient leaves out a field of an unexpected type, which must not cost the rest of its record.
func lenient(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		return nil
	}
	return err
}

// member reads JSON that is known to be valid, so what does not fit is all that can be lost.
func member[T any](data []byte) *T {
	record := new(T)
	if own, ok := any(record).(json.Unmarshaler); ok {
		_ = own.UnmarshalJSON(data)
	} else {
		_ = json.Unmarshal(data, record)
	}
	return record
}

func plainMember[T any](data []byte) T { return *member[T](data) }

// A reader stands in for a field that encoding/json cannot fill, because it holds an interface.
type reader func(data []byte) error

func (read reader) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return read(data)
}

func one[T any](field *T, decode func([]byte) T) reader {
	return func(data []byte) error {
		*field = decode(data)
		return nil
	}
}

// many reads a list. Content may be a plain string, which becomes one text block.
func many[T any](field *[]T, decode func([]byte) T) reader {
	return func(data []byte) error {
		if data[0] == '"' {
			*field = []T{decode([]byte(`{"type":"text","text":` + string(data) + `}`))}
			return nil
		}
		var items []json.RawMessage
		err := lenient(data, &items)
		*field = make([]T, len(items))
		for i, item := range items {
			(*field)[i] = decode(item)
		}
		return err
	}
}

// tagged writes a record, after the fields that its Go type stands for.
func tagged(tags string, record any) ([]byte, error) {
	data, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	if len(data) > len("{}") {
		tags += ","
	}
	return append([]byte("{"+tags), data[1:]...), nil
}
