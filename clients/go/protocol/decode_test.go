package protocol_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"pinion/protocol"
)

func FuzzAnyEventIsPassedOnWhole(f *testing.F) {
	f.Add(`{"type":"weather_report","sky":"clear"}`)
	f.Add(`{ "delta": 1, "type": "message_update", "assistantMessageEvent": null }`)
	f.Add(`{"type":"agent_end","messages":[null,3,{"role":"user","content":{}},{"role":"oracle"}]}`)
	f.Add(`{"type":"extension_ui_request","method":"sketch"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if json.Valid([]byte(text)) && string(protocol.DecodeEvent([]byte(text)).JSON()) != text {
			t.Fatal("the record was changed")
		}
	})
}

func TestAFieldOfAnotherTypeCostsOnlyItself(t *testing.T) {
	event := protocol.DecodeEvent([]byte(`{"message":{"timestamp":"noon","content":"Hi","role":"user"},"type":"message_end"}`))
	got, err := json.Marshal(event)
	if want := `{"type":"message_end","message":{"role":"user","content":[{"type":"text","text":"Hi"}],"timestamp":0}}`; string(got) != want {
		t.Fatal(string(got), err)
	}
}

func TestADecoderReadsEachPieceAsIfItCameAlone(t *testing.T) {
	piece := func(tokens, delta, more string) []byte {
		return []byte(`{"type":"message_update","usage":{"output":` + tokens +
			`},"assistantMessageEvent":{"type":"text_delta","delta":"` + delta + `"}` + more + `}`)
	}
	var decoder protocol.Decoder
	for _, data := range [][]byte{piece("1", "a", ""), piece("1", "b", ""), piece("1", "c", `,"mood":{}`), piece("2", "d", "")} {
		if got, want := decoder.Decode(data), protocol.DecodeEvent(data); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %v", data, got)
		}
	}
	if event := decoder.Decode(piece("2", `"`, "")); event != nil {
		t.Error("broken JSON gave", event)
	}
}
