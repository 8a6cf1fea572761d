package pinion

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// A jsonField is a struct's field as encoding/json sees it.
type jsonField struct {
	reflect.StructField
	key     string
	options []string
	// rank decides between fields with one key: the shallowest wins, and then the one that a tag names.
	rank int
}

func (f jsonField) isOptional() bool {
	return f.Type.Kind() == reflect.Pointer || slices.Contains(f.options, "omitempty") || slices.Contains(f.options, "omitzero")
}

func jsonFields(t reflect.Type) (visible []jsonField) {
	all := allFields([]reflect.Type{t})
	for i, field := range all {
		isRival := func(other jsonField) bool { return other.key == field.key && other.rank <= field.rank }
		if !slices.ContainsFunc(all[:i], isRival) && !slices.ContainsFunc(all[i+1:], isRival) {
			visible = append(visible, field)
		}
	}
	return visible
}

// allFields lists the fields of the last struct on a path of embedded ones.
func allFields(path []reflect.Type) (fields []jsonField) {
	t := path[len(path)-1]
	for i := range t.NumField() {
		field := t.Field(i)
		tag := strings.Split(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		isEmbedded := field.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case field.Tag.Get("json") == "-", !field.IsExported() && !isEmbedded:
		case isEmbedded && tag[0] == "":
			if !slices.Contains(path, inner) {
				fields = append(fields, allFields(append(path, inner))...)
			}
		default:
			rank := 2 * len(path)
			if tag[0] == "" {
				rank++
			}
			fields = append(fields, jsonField{field, cmp.Or(tag[0], field.Name), tag[1:], rank})
		}
	}
	return fields
}
