package pinion_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"pinion"
	"pinion/protocol"
)

// These are the samples of docs/clients.md.

var (
	ctx   = context.Background()
	agent *pinion.Client
)

func ExampleRunAs() {
	type Review struct {
		Approved bool     `json:"approved"`
		Problems []string `json:"problems" description:"One sentence each"`
	}

	review, result, err := pinion.RunAs[Review](ctx, agent, "Review the diff.", pinion.MaxTurns(20), pinion.MaxCost(0.5))
	if incomplete := new(pinion.RunError); errors.As(err, &incomplete) {
		fmt.Println(result.Status)
	} else if err != nil {
		log.Fatal(err)
	} else {
		fmt.Println(review.Problems)
	}
}

func ExampleClient_Start() {
	run, err := agent.Start(ctx, "Fix the failing test.")
	if err != nil {
		log.Fatal(err)
	}
	for event := range run.Events() {
		if call, ok := event.(*protocol.ToolExecutionStartEvent); ok && call.ToolName == "edit" {
			if err := agent.Steer(ctx, "Keep the change small."); err != nil {
				log.Print(err)
			}
		}
	}
	result, err := run.Wait()
	fmt.Println(result.Text, err)
}
