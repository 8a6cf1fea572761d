package pinion

import (
	"context"
	"slices"

	"pinion/protocol"
)

// A DialogHandler answers an extension's question. It runs in a goroutine of its own, and ctx ends when the dialog
// closes. A panic, or an answer that does not fit the dialog, cancels it.
type DialogHandler func(ctx context.Context, dialog protocol.Dialog) Answer

// Answer is made by [Confirm], [ApproveForSession], [Deny] or [Reply]. The zero Answer cancels the dialog.
type Answer struct{ value any }

// Confirm answers a [protocol.ConfirmRequest].
func Confirm(yes bool) Answer { return Answer{yes} }

// ApproveForSession says yes to a [protocol.ConfirmRequest] that has an Approval, and to later calls of the same kind.
func ApproveForSession() Answer { return Answer{map[string]any{"confirmed": true, "scope": "session"}} }

// Deny says no to a [protocol.ConfirmRequest] that has an Approval, and tells the model why.
func Deny(reason string) Answer { return Answer{map[string]any{"confirmed": false, "reason": reason}} }

// Reply answers an input or an editor with a text, and a selection with one of its options.
func Reply(text string) Answer { return Answer{text} }

func (a Answer) fields(dialog protocol.Dialog) map[string]any {
	text, fits := a.value.(string)
	switch dialog := dialog.(type) {
	case *protocol.ConfirmRequest:
		if yes, ok := a.value.(bool); ok {
			return map[string]any{"confirmed": yes}
		}
		if fields, ok := a.value.(map[string]any); ok {
			return fields
		}
		fits = false
	case *protocol.SelectRequest:
		fits = fits && slices.Contains(dialog.Options, text)
	}
	if !fits {
		return map[string]any{"cancelled": true}
	}
	return map[string]any{"value": text}
}

// dialogID gives nothing for a dialog that this version does not know.
func dialogID(dialog protocol.Dialog) string {
	switch dialog := dialog.(type) {
	case *protocol.SelectRequest:
		return dialog.ID
	case *protocol.ConfirmRequest:
		return dialog.ID
	case *protocol.InputRequest:
		return dialog.ID
	case *protocol.EditorRequest:
		return dialog.ID
	}
	return ""
}
