package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"pinion"
)

func main() {
	ctx := context.Background()
	agent, err := pinion.Spawn(ctx, pinion.SpawnOptions{Dir: os.Args[1], Command: os.Args[2:]})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()
	start := time.Now()
	run, err := agent.Start(ctx, "Go")
	if err != nil {
		log.Fatal(err)
	}
	deltas := 0
	for range run.Text() {
		deltas++
	}
	if _, err := run.Wait(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(deltas, time.Since(start).Milliseconds())
}
