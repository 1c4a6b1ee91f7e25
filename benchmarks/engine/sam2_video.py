"""The peer: SAM 2.1-tiny's video model through transformers, with the examples as the video's leading frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from fewvos import ExampleSet
from fewvos.backbones.layers import standardised
from fewvos.backbones.runtime import Runtime
from fewvos.backbones.sam import SAM
from fewvos.media.resizing import resized
from fewvos.records import Labels, Picture

Segment = Callable[[Sequence[Picture]], Iterable[Labels]]


def sam2_fit(side: int, weights: str = SAM) -> Callable[[ExampleSet], Segment]:
    """For one class. It runs in bfloat16 wherever that is faster than float32."""
    runtime = Runtime.choose()
    runtime = Runtime(runtime.device, torch.float32 if runtime.dtype == torch.float32 else torch.bfloat16)
    config = Sam2VideoConfig.from_pretrained(weights)
    config.image_size = config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [side // 16] * 2
    model = Sam2VideoModel.from_pretrained(weights, config=config).to(runtime.device, runtime.dtype)

    def pixels(picture: Picture) -> torch.Tensor:
        return standardised(torch.from_numpy(resized(picture, side, side))[None], runtime).permute(0, 3, 1, 2)

    def fit(examples: ExampleSet) -> Segment:
        places = dict.fromkeys(("inference_device", "inference_state_device", "video_storage_device"), runtime.device)
        session = Sam2VideoInferenceSession(video_height=side, video_width=side, dtype=runtime.dtype, **places)
        for index, example in enumerate(examples.examples):
            mask = torch.from_numpy(cv2.resize(np.float32(example.labels == 1), (side, side)) >= 0.5)
            session.add_mask_inputs(session.obj_id_to_idx(1), index, mask[None, None].float())
            session.obj_with_new_inputs = [1]
            model(inference_session=session, frame_idx=index, frame=pixels(example.image))

        def segment(frames: Sequence[Picture]) -> Iterator[Labels]:
            for index, frame in enumerate(frames, len(examples.examples)):
                logits = model(inference_session=session, frame_idx=index, frame=pixels(frame)).pred_masks
                yield np.uint8(cv2.resize(logits[0, 0].float().cpu().numpy(), frame.shape[1::-1]) > 0)

        return segment

    return fit
