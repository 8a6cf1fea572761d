package dev.pinion;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.*;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.annotations.SerializedName;
import dev.pinion.Protocol.*;
import java.io.File;
import java.util.*;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class BindingTest {
  enum Size { SMALL, @SerializedName("xl") HUGE }
  record Line(@SerializedName("unit_price") double price, Size size) {}
  record Order(@Description("How many") int count, List<Line> lines, Optional<String> note, @Nullable Map<String, Boolean> flags) {}
  record Loop(List<Loop> children) {}
  record Odd(File file) {}

  static JsonObject json(String text) {
    return JsonParser.parseString(text).getAsJsonObject();
  }

  @Test
  void aRecordIsASchema() {
    assertEquals(json("""
        {type: object, required: [count, lines], properties: {
          count: {type: integer, description: 'How many'},
          lines: {type: array, items: {type: object, required: [unit_price, size], properties: {
            unit_price: {type: number}, size: {type: string, enum: [SMALL, xl]}}}},
          note: {type: string},
          flags: {type: object, additionalProperties: {type: boolean}}}}"""), Schemas.of(Order.class));
    assertTrue(assertThrows(IllegalArgumentException.class, () -> Schemas.of(Loop.class)).getMessage().contains("Loop"));
    assertTrue(assertThrows(IllegalArgumentException.class, () -> Schemas.of(Odd.class)).getMessage().contains("Odd.file"));
  }

  @Test
  void aSmallIntegersSchemaHasItsRange() {
    record Small(byte level, Short port) {}
    assertEquals(json("""
        {level: {type: integer, minimum: -128, maximum: 127}, port: {type: integer, minimum: -32768, maximum: 32767}}"""),
        Schemas.of(Small.class).get("properties"));
  }

  @Test
  void argumentsBecomeARecordOrFail() {
    assertEquals(
        new Order(2, List.of(new Line(1.5, Size.HUGE)), Optional.empty(), null),
        Json.toUserType(json("{count: 2, lines: [{unit_price: 1.5, size: xl}]}"), Order.class));
    assertThrows(RuntimeException.class, () -> Json.toUserType(json("{count: 4294967297, lines: []}"), Order.class));
  }

  @Test
  void whatALaterAgentAddsIsPassedOn() {
    for (String text : List.of("{type: weather, sky: clear}", "{type: extension_ui_request, method: dance}", "{type: queue_update, steering: 1}")) {
      assertEquals(new Unknown(Json.text(json(text), "type"), json(text)), WireAdapters.member(Event.class, json(text)));
    }
    assertEquals(RunStatus.UNKNOWN, Json.WIRE.fromJson("{status: paused}", RunResult.class).status());
  }

  @Test
  void onePassGivesTheSameEventOrNone() {
    for (String text : List.of("{type: agent_start}", "{type: message_end, more: [{}], message: {role: user, content: Hi}}")) {
      assertEquals(WireAdapters.member(Event.class, json(text)), OnePassReader.event(json(text).toString()));
    }
    for (String text : List.of("{id: a, type: tool_cancel}", "{type: message_end, message: {role: robot}}", "{}")) {
      assertNull(OnePassReader.event(json(text).toString()));
    }
  }

  @Test
  void aRepeatedHeadChangesNoEvent() {
    List<String> pieces = List.of("", "a", "é", "\"", "\\", "\n", "\"}}", "\"delta\":\"");
    var random = new Random(1);
    var reader = new DeltaReader();
    for (int round = 0; round < 2000; round++) {
      String text = pieces.get(random.nextInt(pieces.size())) + pieces.get(random.nextInt(3));
      String type = random.nextInt(9) == 0 ? "thinking_delta" : "text_delta";
      var piece = Json.object("type", type, "contentIndex", round / 50, "delta", text, "later", round % 7 == 0 ? text : null);
      var record = Json.object("type", "message_update", "usage", Json.object("output", round / 30), "assistantMessageEvent", piece);
      assertEquals(WireAdapters.member(Event.class, record), reader.event(record.toString()));
    }
  }

  @Test
  void aLoneSurrogateIsNotTurnedIntoAQuestionMark() {
    var record = Json.object("message", "\uD83E cut 🪶 \uDEB6");
    assertEquals(record, Json.decode(new String(Json.encode(record), UTF_8)));
  }

  @Test
  void blocksKeepTheirTagsAndTextIsOneBlock() {
    var message = (UserMessage) Json.WIRE.fromJson("{role: user, content: Hi}", AgentMessage.class);
    assertEquals(List.of(new TextContent("Hi", null)), message.content());
    assertEquals(
        json("{type: prompt, message: Look, images: [{type: image, data: AA, mimeType: 'image/png'}]}"),
        Prompt.of("Look").images(new ImageContent("AA", "image/png")).command);
  }

  @Test
  void aLongConversationsTreeIsRead() {
    String text = "{\"tree\":[" + "{\"children\":[".repeat(10_000) + "]}".repeat(10_000) + "]}";
    var bound = CompletableFuture.supplyAsync(() -> Json.WIRE.fromJson(Json.decode(text), GetTreeResult.class), Threads.POOL);
    int depth = 0;
    for (var nodes = bound.join().tree(); !nodes.isEmpty(); nodes = nodes.get(0).children()) depth++;
    assertEquals(10_000, depth);
  }

  @Test
  void linesArriveWholeWhereverTheyAreCut() {
    List<String> sent = List.of("é\r\u2028🪶\u0085", "", "€".repeat(50), "z");
    byte[] bytes = (String.join("\n", sent) + "\nhalf").getBytes(UTF_8);
    var random = new Random(1);
    for (int round = 0; round < 200; round++) {
      var heard = new ArrayList<String>();
      var lines = new Lines(heard::add);
      for (int at = 0, length; at < bytes.length; at += length) {
        length = Math.min(bytes.length - at, 1 + random.nextInt(20));
        lines.push(Arrays.copyOfRange(bytes, at, at + length), length);
      }
      assertEquals(sent, heard);
    }
  }
}
