package pinion

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// SchemaFor gives the JSON Schema of what encoding/json decodes into a T.
//
// A struct's field is required unless it is a pointer, or is tagged omitempty or omitzero. Two more tags are read:
//
//	Level string `json:"level" description:"How bad it is." enum:"low,high"`
func SchemaFor[T any]() (json.RawMessage, error) {
	builder := schemaBuilder{open: map[reflect.Type]string{}, defs: map[string]schema{}}
	root := builder.of(reflect.TypeFor[T]())
	if builder.err != nil {
		return nil, builder.err
	}
	root.Defs = builder.defs
	return marshal(root)
}

type schema struct {
	Ref         string            `json:"$ref,omitempty"`
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Format      string            `json:"format,omitempty"`
	Encoding    string            `json:"contentEncoding,omitempty"`
	Enum        []any             `json:"enum,omitempty"`
	Minimum     *int              `json:"minimum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	MinItems    int               `json:"minItems,omitempty"`
	MaxItems    int               `json:"maxItems,omitempty"`
	Properties  *properties       `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Additional  any               `json:"additionalProperties,omitempty"`
	Defs        map[string]schema `json:"$defs,omitempty"`
}

// properties keep the order of the struct's fields, in which a model then writes them.
type properties []property

type property struct {
	name   string
	schema schema
}

func (list properties) MarshalJSON() ([]byte, error) {
	members := make([]string, len(list))
	for i, item := range list {
		data, err := marshal(map[string]schema{item.name: item.schema})
		if err != nil {
			return nil, err
		}
		members[i] = string(data[1 : len(data)-1])
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

type schemaBuilder struct {
	// open has the named types that are being built. One that turns out to contain itself gets a name in defs.
	open map[reflect.Type]string
	defs map[string]schema
	err  error
}

func (b *schemaBuilder) of(t reflect.Type) schema {
	if t.Name() == "" {
		return b.build(t)
	}
	if name, isOpen := b.open[t]; isOpen {
		name = cmp.Or(name, fmt.Sprint("type", len(b.defs)+1))
		b.open[t], b.defs[name] = name, schema{}
		return schema{Ref: "#/$defs/" + name}
	}
	b.open[t] = ""
	built := b.build(t)
	if name := b.open[t]; name != "" {
		b.defs[name] = built
	}
	delete(b.open, t)
	return built
}

func (b *schemaBuilder) build(t reflect.Type) schema {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[json.Number]():
		return schema{Type: "number"}
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()), t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return schema{}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return schema{Type: "string"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.of(t.Elem())
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.String:
		return schema{Type: "string"}
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return schema{Type: "integer"}
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return schema{Type: "integer", Minimum: new(int)}
	case reflect.Float32, reflect.Float64:
		return schema{Type: "number"}
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return schema{Type: "string", Encoding: "base64"}
		}
		items := b.of(t.Elem())
		return schema{Type: "array", Items: &items}
	case reflect.Array:
		items := b.of(t.Elem())
		return schema{Type: "array", Items: &items, MinItems: t.Len(), MaxItems: t.Len()}
	case reflect.Map:
		return schema{Type: "object", Additional: b.of(t.Elem())}
	case reflect.Struct:
		return b.object(t)
	}
	b.err = fmt.Errorf("pinion: JSON cannot hold a %v", t)
	return schema{}
}

func (b *schemaBuilder) object(t reflect.Type) schema {
	object := schema{Type: "object", Properties: &properties{}, Additional: false}
	for _, field := range jsonFields(t) {
		value := b.of(field.Type)
		if slices.Contains(field.options, "string") && slices.Contains([]string{"boolean", "integer", "number"}, value.Type) {
			value = schema{Type: "string"}
		}
		value.Description = field.Tag.Get("description")
		if choices := field.Tag.Get("enum"); choices != "" {
			cmp.Or(value.Items, &value).restrictTo(strings.Split(choices, ","))
		}
		*object.Properties = append(*object.Properties, property{field.key, value})
		if !field.isOptional() {
			object.Required = append(object.Required, field.key)
		}
	}
	return object
}

func (s *schema) restrictTo(choices []string) {
	for _, choice := range choices {
		if choice = strings.TrimSpace(choice); s.Type == "integer" || s.Type == "number" {
			s.Enum = append(s.Enum, json.Number(choice))
		} else {
			s.Enum = append(s.Enum, choice)
		}
	}
}
