package protocol

import (
	"bytes"
	"encoding/json"
)

const updateKey = `,"assistantMessageEvent":`

// A Decoder reads the events of one stream. The zero Decoder is ready for use.
type Decoder struct {
	// The pieces of a reply differ only in their last field. head is what comes before it, and last what it decodes to.
	head []byte
	last MessageUpdateEvent
}

// Decode is [DecodeEvent] for text that may not be a JSON object, for which it gives nil.
func (d *Decoder) Decode(data []byte) Event {
	if update, ok := lastField(data, d.head); ok {
		event := d.last
		event.AssistantMessageEvent = decodeAssistantMessageUpdate(update)
		event.keep(data)
		return &event
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) || !json.Valid(data) {
		return nil
	}
	event := DecodeEvent(data)
	if piece, ok := event.(*MessageUpdateEvent); ok {
		if at := bytes.Index(data, []byte(updateKey)); at >= 0 {
			head := data[:at+len(updateKey)]
			if _, isLast := lastField(data, head); isLast {
				d.head, d.last = bytes.Clone(head), *piece
			}
		}
	}
	return event
}

// lastField gives the value between head and the object's end, if that is all there is.
func lastField(data, head []byte) ([]byte, bool) {
	rest, hasHead := bytes.CutPrefix(data, head)
	value, hasEnd := bytes.CutSuffix(rest, []byte("}"))
	return value, head != nil && hasHead && hasEnd && json.Valid(value)
}
