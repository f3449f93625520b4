package term

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
)

// Pager shows what is written to it through the user's pager, which starts at the first write.
type Pager struct {
	line string
	// quit is called, from another goroutine, if the pager ends or the user interrupts before [Pager.Close].
	quit func(error)

	input   io.WriteCloser
	closing chan struct{}
	ended   chan error
}

// NewPager returns the pager that SBSTORE_PAGER or PAGER names, or else less.
// It returns nil if there is none, or if standard output is not a terminal.
func NewPager(quit func(error)) *Pager {
	line, chosen := os.LookupEnv("SBSTORE_PAGER")
	if !chosen {
		line, chosen = os.LookupEnv("PAGER")
	}
	if _, err := exec.LookPath("less"); !chosen && err == nil {
		line = "less"
	}
	if _, err := exec.LookPath("sh"); err != nil || line == "" || line == "cat" || !IsTerminal(os.Stdout) {
		return nil
	}
	return &Pager{line: line, quit: quit}
}

// Started reports whether the pager has the screen. P may be nil.
func (p *Pager) Started() bool { return p != nil && p.input != nil }

func (p *Pager) start() error {
	cmd := exec.Command("sh", "-c", p.line)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append([]string{"LESS=FRX"}, os.Environ()...) // the user's own LESS comes later, and wins
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	p.input, p.closing, p.ended = input, make(chan struct{}), make(chan error, 1)
	// Ctrl-C reaches the pager too, and it must keep the terminal until it ends by itself.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		input.Close()
	}()
	go func() {
		err := cmd.Wait()
		if err != nil {
			err = fmt.Errorf("the pager %q failed: %w; set SBSTORE_PAGER, or give --no-pager", p.line, err)
		}
		select {
		case <-p.closing:
		default:
			p.quit(err)
		}
		p.ended <- err
	}()
	return nil
}

// Write passes text on. Once the pager has stopped reading, the text is dropped.
func (p *Pager) Write(text []byte) (int, error) {
	if !p.Started() {
		if err := p.start(); err != nil {
			return 0, err
		}
	}
	_, _ = p.input.Write(text)
	return len(text), nil
}

// Close waits for the user to leave the pager. P may be nil.
func (p *Pager) Close() error {
	if !p.Started() {
		return nil
	}
	close(p.closing)
	p.input.Close()
	p.input = nil
	return <-p.ended
}
