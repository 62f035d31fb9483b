package diffusion

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/nn"
)

// A network, an objective and a codec are each stored as a diffusers config, whose _class_name says how to read it.

// Own holds the parts of a model that are a Go program's own, so that its checkpoints and runs can be opened.
// A part is stored under the name of its type, with what encoding/json writes of it. Opening reads that
// over a copy of the value here, so the zero value of the type will usually do.
type Own struct {
	Network   Network
	Objective Objective
	Codec     Codec
}

const standardClass = "Standard"

// ownPart is how a part of the caller's is stored.
type ownPart struct {
	Class    string          `json:"_class_name"` // It has a dot, as no class of diffusers does.
	Settings json.RawMessage `json:"settings,omitempty"`
}

func typeName(part any) string { return strings.TrimPrefix(fmt.Sprintf("%T", part), "*") }

// formatPart returns the config of a network, an objective or a codec. That of nil is nil.
func formatPart(part any) (data []byte, err error) {
	switch p := part.(type) {
	case nil:
		return nil, nil
	case nn.UNetConfig, nn.DiTConfig, nn.MLPConfig: // but no type that embeds one
		return p.(nn.Config).JSON()
	case Schedule:
		return p.JSON()
	case Flow:
		return config.Format(flowClass, p)
	case EDM:
		return config.Format(edmClass, p.filled())
	case Standard:
		return config.Format(standardClass, p)
	case Latent:
		return config.Format(latentClass, p)
	}
	own := ownPart{Class: typeName(part)}
	if reflect.TypeOf(part).Kind() != reflect.Func {
		if own.Settings, err = json.Marshal(part); err != nil {
			return nil, fmt.Errorf("cannot store the settings of %s: %w", own.Class, err)
		}
	}
	return indented(own)
}

// classOf returns a config's _class_name. The parser of that class says what is wrong with a bad config.
func classOf(data []byte) string {
	var part ownPart
	_ = config.Peek(data, &part)
	return part.Class
}

// parseOwn reads a part of the caller's over a copy of like.
func parseOwn[T any](data []byte, like T) (part T, err error) {
	var stored ownPart
	if err := json.Unmarshal(data, &stored); err != nil {
		return part, fmt.Errorf("it is corrupt: %w", err)
	}
	if typeName(like) != stored.Class {
		return part, fmt.Errorf("%s is a Go program's own type: open it from Go, with one of that type in a diffusion.Own", stored.Class)
	}
	if stored.Settings == nil {
		return like, nil
	}
	value := reflect.Indirect(reflect.ValueOf(like))
	copied := reflect.New(value.Type())
	copied.Elem().Set(value)
	if err := json.Unmarshal(stored.Settings, copied.Interface()); err != nil {
		return part, fmt.Errorf("it does not hold the settings of %s: %w", stored.Class, err)
	}
	if reflect.TypeOf(like).Kind() != reflect.Pointer {
		copied = copied.Elem()
	}
	return copied.Interface().(T), nil
}

func isOwn(class string) bool { return strings.Contains(class, ".") }

func (o Own) parseNetwork(data []byte) (Network, error) {
	if isOwn(classOf(data)) {
		return parseOwn(data, o.Network)
	}
	return nn.ParseConfig(data)
}

func (o Own) parseObjective(data []byte) (Objective, error) {
	switch class := classOf(data); {
	case isOwn(class):
		return parseOwn(data, o.Objective)
	case class == flowClass || class == "FlowMatchHeunDiscreteScheduler":
		return parseFlow(data)
	case class == edmClass || class == "EDMDPMSolverMultistepScheduler":
		return parseEDM(data)
	}
	return ParseSchedule(data)
}

func (o Own) parseCodec(data []byte) (Codec, error) {
	if isOwn(classOf(data)) {
		return parseOwn(data, o.Codec)
	}
	if classOf(data) == latentClass {
		var l Latent
		err := config.Parse(data, &l, nil)
		return l, err
	}
	var s Standard
	err := config.Parse(data, &s, config.Keys{"_class_name": {standardClass}})
	return s, err
}

// parseIfAny returns the zero part for a config that is absent.
func parseIfAny[T any](data json.RawMessage, parse func([]byte) (T, error)) (part T, err error) {
	if data == nil || string(data) == "null" {
		return part, nil
	}
	return parse(data)
}
