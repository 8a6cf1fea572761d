package pinion_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pinion"
	"pinion/protocol"
)

func TestAKilledClientLeavesNoAgent(t *testing.T) {
	if encoded := os.Getenv("DOOMED_CLIENT"); encoded != "" {
		var options pinion.SpawnOptions
		check(t, json.Unmarshal([]byte(encoded), &options))
		agent := must(pinion.Spawn(background, options))
		pid := must(agent.Bash(background, protocol.BashParams{Command: "echo $PPID"})).Output
		for range must(agent.Start(background, "Go")).Text() {
			fmt.Print(pid)
		}
		return
	}
	options := scripted(t, nil)
	encoded := must(json.Marshal(object{"Command": options.Command, "Dir": options.Dir, "Env": options.Env, "Model": options.Model}))
	client := exec.Command(os.Args[0], "-test.run", t.Name())
	client.Env = append(os.Environ(), "DOOMED_CLIENT="+string(encoded))
	output := must(client.StdoutPipe())
	check(t, client.Start())
	var pid int
	must(fmt.Fscan(output, &pid))
	isAgent := func() bool {
		words, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.Contains(string(words), "cli.cjs") || strings.Contains(string(words), "pinion")
	}
	if !isAgent() {
		t.Error(pid, "is not the agent")
	}
	client.Process.Kill()
	client.Wait()
	if !eventually(func() bool { return !isAgent() }) {
		t.Fatal("the agent outlived its client")
	}
}
