package dev.pinion;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.annotations.SerializedName;
import com.google.gson.reflect.TypeToken;
import java.lang.invoke.MethodType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Describes a record to the model, as JSON Schema. */
final class Schemas {
  private static final Set<Class<?>> INTEGERS = Set.of(Integer.class, Long.class, BigInteger.class);

  private final Set<Class<?>> enclosing = new HashSet<>();

  private Schemas() {}

  static JsonObject of(Class<? extends Record> type) {
    return new Schemas().record(type);
  }

  static Type argument(Type type, int index) {
    return type instanceof ParameterizedType generic ? generic.getActualTypeArguments()[index] : Object.class;
  }

  static String nameOf(RecordComponent component) {
    SerializedName renamed = component.getAccessor().getAnnotation(SerializedName.class);
    return renamed == null ? component.getName() : renamed.value();
  }

  private static JsonObject integer(int minimum, int maximum) {
    return Json.object("type", "integer", "minimum", minimum, "maximum", maximum);
  }

  private JsonObject record(Class<?> type) {
    if (!enclosing.add(type)) throw new IllegalArgumentException(type.getSimpleName() + " must not contain itself.");
    var properties = new JsonObject();
    var required = new ArrayList<String>();
    for (RecordComponent component : type.getRecordComponents()) {
      JsonObject schema = schema(component.getGenericType(), type.getSimpleName() + "." + component.getName());
      Description description = component.getAnnotation(Description.class);
      if (description != null) schema.addProperty("description", description.value());
      properties.add(nameOf(component), schema);
      boolean isOptional = component.getType() == Optional.class || component.isAnnotationPresent(Nullable.class);
      if (!isOptional) required.add(nameOf(component));
    }
    enclosing.remove(type);
    return Json.object("type", "object", "properties", properties, "required", required);
  }

  private JsonObject schema(Type type, String place) {
    Class<?> boxed = MethodType.methodType(TypeToken.get(type).getRawType()).wrap().returnType();
    if (boxed == String.class) return Json.object("type", "string");
    if (boxed == Boolean.class) return Json.object("type", "boolean");
    // Gson would read 200 as the byte -56.
    if (boxed == Byte.class) return integer(Byte.MIN_VALUE, Byte.MAX_VALUE);
    if (boxed == Short.class) return integer(Short.MIN_VALUE, Short.MAX_VALUE);
    if (INTEGERS.contains(boxed)) return Json.object("type", "integer");
    if (Number.class.isAssignableFrom(boxed)) return Json.object("type", "number");
    if (boxed.isEnum()) return Json.object("type", "string", "enum", Json.USER.toJsonTree(boxed.getEnumConstants()));
    if (boxed.isRecord() && type instanceof Class) return record(boxed);
    if (boxed == Optional.class) return schema(argument(type, 0), place);
    if (boxed.isArray() || Collection.class.isAssignableFrom(boxed)) {
      Type item = boxed.isArray() ? boxed.getComponentType() : argument(type, 0);
      return Json.object("type", "array", "items", schema(item, place));
    }
    if (Map.class.isAssignableFrom(boxed) && argument(type, 0) == String.class) {
      return Json.object("type", "object", "additionalProperties", schema(argument(type, 1), place));
    }
    if (type == Object.class || type == JsonElement.class) return new JsonObject();
    throw new IllegalArgumentException(place + " has a " + type.getTypeName() + ", which has no JSON Schema. "
        + "Use strings, numbers, booleans, enums, records, lists, and maps from strings.");
  }
}
