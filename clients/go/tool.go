package pinion

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"pinion/protocol"
)

// Tool is a function of yours that the model may call. [NewTool] makes one from a typed function.
type Tool struct {
	Name        string
	Description string
	// Parameters is the JSON Schema of the arguments, which the agent checks before each call.
	Parameters json.RawMessage
	// Timeout is how long the agent waits for a call: 10 minutes if it is zero.
	Timeout time.Duration
	// Call runs in a goroutine of its own, and ctx ends when the answer is no longer wanted. A string goes to the model
	// as it is, a []protocol.Content as its blocks, and anything else as JSON. An error or a panic goes as an error.
	Call func(ctx context.Context, args json.RawMessage) (any, error)

	err error
}

// NewTool makes a tool whose parameters are the fields of the struct Args, as [SchemaFor] reads them. If Args has no
// schema, registering the tool fails.
func NewTool[Args, Out any](name, description string, call func(context.Context, Args) (Out, error)) Tool {
	schema, err := SchemaFor[Args]()
	return Tool{
		Name:        name,
		Description: description,
		Parameters:  schema,
		Call: func(ctx context.Context, data json.RawMessage) (any, error) {
			var args Args
			if err := json.Unmarshal(data, &args); err != nil {
				return nil, err
			}
			return call(ctx, args)
		},
		err: err,
	}
}

// RegisterTools offers these tools to the model, in place of those offered before.
func (c *Client) RegisterTools(ctx context.Context, tools ...Tool) error {
	declared := make([]protocol.ClientTool, len(tools))
	for i, tool := range tools {
		if tool.err != nil {
			return fmt.Errorf("%w, in the tool %q", tool.err, tool.Name)
		}
		declared[i] = protocol.ClientTool{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters}
		if tool.Timeout != 0 {
			ms := float64(tool.Timeout) / float64(time.Millisecond)
			declared[i].TimeoutMs = &ms
		}
	}
	// A call of a new tool may overtake the reply, and one of an old tool may come until then.
	earlier := c.answers.offered()
	c.answers.offer(tools, earlier)
	err := c.Request(ctx, "register_tools", protocol.RegisterToolsParams{Tools: declared}, nil)
	if err != nil {
		tools = earlier
	}
	c.answers.offer(tools)
	return err
}

// contentOf gives what the model is sent for a tool's result.
func contentOf(result any) (any, error) {
	if blocks, ok := result.([]protocol.Content); ok && len(blocks) > 0 {
		return blocks, nil
	}
	if value := reflect.ValueOf(result); value.Kind() == reflect.String {
		return value.String(), nil
	}
	data, err := marshal(result)
	return string(data), err
}
