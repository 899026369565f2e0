"""The Vulkan example, built on its own and run under the validation layer."""

import os
import re

from support import PROGRAMS, ROOT, Check, attempt, tool

# .ci/run names a build that it has made already.
BUILD = ROOT / os.environ.get("GENREG_VULKAN_BUILD", "build/vulkan")
PROGRAM, BINDLESS = BUILD / "genreg_vulkan", BUILD / "genreg_bindless"

SKY, GROUND, RED_BALL = (128, 4), (8, 152), (60, 58)


class Vulkan(Check):
    @classmethod
    def setUpClass(cls):
        if "GENREG_VULKAN_BUILD" in os.environ:
            return
        for command in [["-S", ROOT / "examples/vulkan", "-B", BUILD], ["--build", BUILD, "--parallel", "2"]]:
            result = attempt("cmake", *command)
            assert result.returncode == 0, result.stdout

    def draw(self, *flags, **options):
        """The program's output, and a function that gives a pixel of its picture."""
        picture = self.scratch / "frame.png"
        output = self.output_of(PROGRAM, "--validate", "--out", picture, *flags, **options)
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
            self.assertIn("genreg: 0 findings", output)
            self.assert_colour(pixel(*SKY), (93, 156, 230))
            self.assert_colour(pixel(*GROUND), (204, 173, 128))  # the arena, which the late release spared
            red, green, blue = pixel(*RED_BALL)
            self.assertGreater(red, 2 * max(green, blue))
            self.assert_colour(pixel(8, 112), (0, 0, 0))  # the horizon's outline

    def test_any_number_of_frames_works(self):
        for frames in ["1", "2", "3", "4", "6", "8", "9"]:
            self.draw("--frames", frames, "--hold-frames")

    def test_once_warm_it_makes_no_image(self):
        def made(*flags):
            return int(re.search(r"images made: (\d+)", self.draw(*flags)[0])[1])

        self.assertEqual(made("--frames", "200"), made("--frames", "60"))
        self.assertEqual(made("--frames", "61", "--no-pool") - made("--frames", "60", "--no-pool"), 3)

    def test_it_recovers_from_a_device_loss_in_any_submit_or_wait(self):
        shim = self.build("g++", PROGRAMS / "losing_loader.cpp", "-shared", "-fPIC")
        for name in ["libvulkan.so", "libvulkan.so.1"]:
            (self.scratch / name).symlink_to(shim)
        loader = self.output_of("g++", "-print-file-name=libvulkan.so.1").strip()
        recovered = set()
        for call in range(1, 1000):
            environment = {**os.environ, "LD_LIBRARY_PATH": str(self.scratch), "REAL_LOADER": loader, "LOSE_AT": str(call)}
            with self.subTest(call=call):
                output, _ = self.draw("--frames", "7", "--hold-frames", env=environment)
            lost = re.search(r"injected into (\w+)", output)
            if not lost:
                break
            if "recovered from" in output:
                recovered.add(lost[1])
        self.assertEqual(recovered, {"vkQueueSubmit", "vkWaitSemaphores", "vkGetSemaphoreCounterValue", "vkDeviceWaitIdle"})

    def test_a_reloaded_bindless_texture_is_seen_only_by_later_frames(self):
        newer = {**os.environ, "VK_ICD_FILENAMES": str(next((tool("lavapipe") / "share/vulkan/icd.d").glob("lvp_icd.*.json")))}
        output = self.output_of(BINDLESS, env=newer)
        self.assertIn("frame 3 recorded with version 2 in slot 2; the GPU has finished frame 0", output)
        self.assertEqual(re.findall(r"saw version (\d+), and the fallback", output), list("11222222"))
        self.assertIn("validation messages: 0", output)
        self.draw(env=newer)

    def test_the_bindless_program_says_when_descriptor_indexing_is_missing(self):
        result = attempt(BINDLESS, "--device", "llvmpipe")
        self.assertEqual(result.returncode, 1)
        self.assertIn("needs descriptor indexing", result.stdout)

    def test_the_device_can_be_chosen(self):
        for choice in ["0", "llvmpipe"]:
            self.assertIn("device: ", self.output_of(PROGRAM, "--frames", "1", "--device", choice))

    def test_a_kept_handle_is_caught_and_named(self):
        output, pixel = self.draw("--keep-handle")
        self.assertRegex(output, r'outline_input.hpp:\d+: resolve gave wrong_frame 23 times; '
                                 r'created in pass "scene", used in pass "outline"')
        self.assert_colour(pixel(*SKY), (255, 0, 255))

    def test_a_kept_slot_silently_samples_the_velocity_texture(self):
        output, pixel = self.draw("--keep-slot")
        self.assertIn("genreg: 0 findings", output)
        self.assert_colour(pixel(*SKY), (128, 128, 0))

    def test_ignoring_the_fence_destroys_an_image_in_flight(self):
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
            (["--device", "no such"], None, "no device matches"),
            (["--what"], None, "unknown option"),
            (["--frames", "1", "--out", self.scratch / "no/folder.png"], None, "cannot write"),
            ([], no_driver, "mesa-vulkan-drivers"),
        ]:
            result = attempt(PROGRAM, *flags, env=environment)
            self.assertEqual(result.returncode, 1)
            self.assertIn(message, result.stdout)
