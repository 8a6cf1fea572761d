package pinion_test

import (
	"strings"
	"testing"
	"time"

	"pinion"
)

func TestASchemaFollowsEncodingJSON(t *testing.T) {
	type base struct {
		ID    uint   `json:"id"`
		Level string `json:"level"`
	}
	type finding struct {
		Level string `json:"level" description:"a < b" enum:"low, high"`
		base
		At      *time.Time
		Line    int64            `json:"line,string"`
		Scores  map[string][]any `json:"scores,omitempty"`
		Skipped func()           `json:"-"`
		hidden  int
	}
	want := `{"type":"object","properties":{"level":{"type":"string","description":"a < b","enum":["low","high"]},` +
		`"id":{"type":"integer","minimum":0},"At":{"type":"string","format":"date-time"},"line":{"type":"string"},` +
		`"scores":{"type":"object","additionalProperties":{"type":"array","items":{}}}},` +
		`"required":["level","id","line"],"additionalProperties":false}`
	if got := string(must(pinion.SchemaFor[finding]())); got != want {
		t.Fatal(got)
	}
}

func TestATypeThatJSONCannotHoldIsNamed(t *testing.T) {
	if _, err := pinion.SchemaFor[struct{ Done chan bool }](); err == nil || !strings.Contains(err.Error(), "chan bool") {
		t.Fatal(err)
	}
}
