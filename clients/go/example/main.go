// An agent with one tool of its own.
package main

import (
	"context"
	"fmt"
	"log"

	"pinion"
)

type doubleArgs struct {
	N int `json:"n"`
}

func double(_ context.Context, args doubleArgs) (int, error) { return args.N * 2, nil }

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	tools := []pinion.Tool{pinion.NewTool("double", "Doubles n.", double)}
	agent, err := pinion.Spawn(ctx, pinion.SpawnOptions{Model: "sonnet:high", Tools: tools})
	if err != nil {
		return err
	}
	defer agent.Close()
	result, err := agent.Run(ctx, "Double 21.")
	if err != nil {
		return err
	}
	fmt.Println(result.Text)
	return nil
}
