"""The Vulkan example, built on its own and run under the validation layer."""

import os

from support import ROOT, Check, attempt

BUILD = ROOT / "build/vulkan"
PROGRAM = BUILD / "genreg_vulkan"

SKY, GROUND, RED_BALL = (128, 4), (8, 152), (60, 58)


class Vulkan(Check):
    @classmethod
    def setUpClass(cls):
        for command in [["-S", ROOT / "examples/vulkan", "-B", BUILD], ["--build", BUILD, "--parallel", "2"]]:
            result = attempt("cmake", *command)
            assert result.returncode == 0, result.stdout

    def draw(self, *flags):
        """The program's output, and a function that gives a pixel of its picture."""
        picture = self.scratch / "frame.png"
        output = self.output_of(PROGRAM, "--validate", "--out", picture, *flags)
        self.assertIn("validation messages: 0", output)
        numbers = [int(each) for each in self.output_of("pngtopnm", "-plain", picture).split()[4:]]
        return output, lambda x, y: numbers[(y * 256 + x) * 3:][:3]

    def assert_colour(self, actual, expected):
        self.assertLess(max(abs(a - e) for a, e in zip(actual, expected)), 24, actual)

    def test_the_loop_is_silent_and_draws_the_scene(self):
        for flags in [[], ["--hold-frames"]]:
            output, pixel = self.draw(*flags)
            self.assertIn("late release of slot 0, with the arena in slot 0: released 0, stale 1", output)
            self.assertIn("the history lease is wrong_epoch", output)
            self.assertRegex(output, r"[1-9]\d* by collect, [1-9]\d* by device loss, 0 otherwise")
            self.assertIn("genreg: 0 findings", output)
            self.assert_colour(pixel(*SKY), (93, 156, 230))
            self.assert_colour(pixel(*GROUND), (204, 173, 128))  # the arena, which the late release spared
            red, green, blue = pixel(*RED_BALL)
            self.assertGreater(red, 2 * max(green, blue))
            self.assert_colour(pixel(8, 112), (0, 0, 0))  # the horizon's outline

    def test_any_number_of_frames_works(self):
        for frames in ["1", "2", "3", "4", "9", "200"]:
            self.draw("--frames", frames)

    def test_a_kept_handle_is_caught_and_named(self):
        output, pixel = self.draw("--keep-handle")
        self.assertRegex(output, r'outline_input.hpp:\d+: resolve gave wrong_frame 23 times; '
                                 r'created in pass "scene", used in pass "outline"')
        self.assert_colour(pixel(*SKY), (255, 0, 255))

    def test_a_kept_slot_silently_samples_the_velocity_texture(self):
        output, pixel = self.draw("--keep-slot")
        self.assertIn("genreg: 0 findings", output)
        self.assert_colour(pixel(*SKY), (110, 110, 10))

    def test_an_unfenced_registry_destroys_an_image_in_flight(self):
        result = attempt(PROGRAM, "--unfenced", "--frames", "2")
        self.assertEqual(result.returncode, 1)
        self.assertIn("VUID-vkDestroyImage-image-01000", result.stdout)

    def test_bad_input_gets_a_clear_error(self):
        self.assertIn("--frames N", self.output_of(PROGRAM, "--help"))
        no_driver = {**os.environ, "VK_ICD_FILENAMES": str(self.scratch / "none.json")}
        for flags, environment, message in [
            (["--frames"], None, "needs a value"),
            (["--frames", "-1"], None, "whole number above 0"),
            (["--frames", "3x"], None, "whole number above 0"),
            (["--what"], None, "unknown option"),
            (["--frames", "1", "--out", self.scratch / "no/folder.png"], None, "cannot write"),
            ([], no_driver, "mesa-vulkan-drivers"),
        ]:
            result = attempt(PROGRAM, *flags, env=environment)
            self.assertEqual(result.returncode, 1)
            self.assertIn(message, result.stdout)
